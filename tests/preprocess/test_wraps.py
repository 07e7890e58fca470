"""Prose reads the same in any layout, and lines that are not prose stay apart."""

import textwrap
from itertools import pairwise

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_promptner.preprocess.fingerprints import key_of, sentence_keys
from spacy_promptner.preprocess.sentences import guess_starts
from spacy_promptner.preprocess.whitespace import NOTHING
from spacy_promptner.preprocess.words import after_wraps, read_words

NLP = spacy.blank("en")
PARAGRAPHS = [
    "It was late in the evening when the keeper of the light first met Nora Quill on the road to "
    "Keswold. She had come down from the hills with her brother, and neither of them had eaten "
    "since the morning. He took them home to Mr. Marsh, who gave them bread and a bed by the fire.",
    "Nobody in the village would say where the boat had gone, or who had last been seen in it, and "
    "so the two of them went on to Dunholt, where an aunt of theirs was said to keep a small inn.",
]
OPENERS = ["It", "She", "He", "Nobody"]


def openers(text):
    words = read_words(NLP(text))
    firsts = (words.texts[a:b] for a, b in pairwise([*words.starts, len(words)]))
    return [own[0] for x in firsts if (own := [word for word in x if word != ">"])]


def in_font(text, width):
    lines = [""]
    for word in text.split():
        if (
            sum(0.5 if x in "ilft ,." else 1.8 if x in "mw" else 1.1 for x in lines[-1] + word)
            > width
        ):
            lines.append("")
        lines[-1] += f"{word} "
    return lines


@given(
    width=st.integers(20, 130),
    wrap=st.sampled_from([textwrap.wrap, in_font]),
    margin=st.sampled_from(["", "    ", "> ", "> > "]),
    spacing=st.sampled_from([(1, 2), (2, 2), (2, 4)]),
    newline=st.sampled_from(["\n", "\r\n"]),
)
def test_prose_has_the_same_sentences_in_any_layout(width, wrap, margin, spacing, newline):
    within, between = ((newline + margin) * n for n in spacing)
    text = margin + between.join(within.join(wrap(x, width)) for x in PARAGRAPHS)
    assert openers(text) == OPENERS


@pytest.mark.parametrize("width", [14, 220])
def test_several_lines_show_prose_at_an_unusual_width(width):
    assert openers(textwrap.fill(" ".join([PARAGRAPHS[1]] * 6), width)) == ["Nobody"] * 6


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It was at last sent on to Edith\nHarlow, who had moved to Kes-\nwold for good.", ["It"]),
        ("Interview with Nora Quill\nKeswold was cold then.", ["Interview", "Keswold"]),
        ("With thanks from Nora Quill\nIvo Marsh will follow up.", ["With", "Ivo"]),
        ("A long letter to Edith\nIvo was here.", ["A", "Ivo"]),
        ("Signed for by Nora Quill\nKeswold Shipping Ltd.", ["Signed", "Keswold"]),
        ("Sent to Kes-\nwold", ["Sent"]),
        ("We gave the parcel to Mr.\nMarsh on Monday.", ["We"]),
        ("The Road To Old Keswold\nIt was late when we first\nmet her there.", ["The", "It"]),
        ("I will write when the boat\nhas come in. Do not wait.\nYours ever, Nora Quill\nAccounts",
         ["I", "Do", "Yours", "Accounts"]),
        ("On Monday my good friend wrote\n> that the boat had come in.", ["On", "that"]),
    ],
)  # fmt: skip
def test_a_narrow_paragraph_ends_where_its_prose_does(text, expected):
    assert openers(text) == expected


@pytest.mark.parametrize("line_break", ["\n", "\n\n", "\n> "])
@pytest.mark.parametrize(
    "lines",
    [
        ["Present:", "Nora Quill", "Ivo Marsh", "Pia Lund"],
        ["Margaret Ellen Harlow", "Walter James Pennick", "van der Berg, Annelise", "Henry Aldous",
         "Keswold Shipping Ltd."],
        ["Dunholt Harbour Office", "14 Upper Mill Terrace", "Keswold, North Riding"],
        ["With our best regards,", "Margaret Ellen Harlow", "m.harlow@example.org"],
        ["Invoice addressed to", "Margaret Ellen Harlow", "Keswold Shipping Ltd."],
        ["Things that we must buy", "apples from the market", "flour and a dozen eggs"],
        ["history of heart failure", "active kidney infection", "any allergy to aspirin."],
        ["We leave out those with:", "a) heart failure of late", "b) a kidney infection."],
        ["The name\tof the town", "keeper\tof the light", "mate\tof the boat."],
        ["| The name | a town |", "| keeper | Keswold |", "| mate | Dunholt. |"],
        ["# How the boat was lost", "nobody could tell us."],
    ],
)  # fmt: skip
def test_lines_that_are_not_prose_stay_apart(lines, line_break):
    assert after_wraps(NLP(line_break + line_break.join(lines))) == []


def test_narrow_chinese_prose_runs_on():
    words = read_words(NLP("\n".join(["\u4e00" * 12, "\u4e8c" * 12, "\u4e09" * 5 + "\u3002"])))
    assert (words.starts.tolist(), words.whitespace[1:3].tolist()) == ([0], [NOTHING] * 2)


@pytest.mark.parametrize(
    "short",
    ["No. 5", "no. 12/04", "NO. 7", "Nos. 3 and 4", "Vol. II", "Fig. S1", "pp. 4-9", "No.\n5"],
)
def test_an_abbreviation_before_a_number_ends_no_sentence(short):
    text = f"The clerk of the court had long been looking for {short} there. It was lost."
    assert openers(text) == ["The", "It"]


def test_other_stops_before_a_number_and_after_no_end_a_sentence():
    assert openers("It was over. 300 had gone. No. I said no. We left.") == [
        *("It", "300", "No", "I", "We")
    ]
    assert guess_starts(["See", "No", ".", "5", ".", "Yes"]) == [0, 5]
    assert read_words(NLP("No"), NLP(". 5")).starts.tolist() == [0, 1, 2]


def test_fingerprints_keep_the_sentences_that_saved_pipelines_have():
    doc = NLP("We had long been looking for\n\nthe house at No. 5 Mill Lane.")
    sentences = ["We had long been looking for", "the house at No.", "5 Mill Lane."]
    assert read_words(doc).starts.tolist() == [0]
    assert sentence_keys([doc]) == {key_of([x]) for x in sentences}
