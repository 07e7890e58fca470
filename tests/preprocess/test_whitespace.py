"""What precedes each word, and which line breaks end a line."""

import textwrap

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_promptner.preprocess.whitespace import LINE_END, NOTHING, SPACE, TAB, WRAP
from spacy_promptner.preprocess.words import read_words

NLP = spacy.blank("en")
FULL = "It was late in the evening when the keeper first met Nora"
BREAKS = ["\n", "\r\n", "\r", "\f", "\v", "\x85", "\u2028", "\u2029", " \n", "\n\t", "\t\r\n  "]


def openers(text):
    words = read_words(NLP(text))
    return [words.texts[i] for i in words.starts]


def test_each_word_gets_what_precedes_it():
    words = read_words(NLP("\n Ada,  Boris \t Clara\u00a0Elsa\nFemi\n"))
    assert words.texts == ["Ada", ",", "Boris", "Clara", "Elsa", "Femi"]
    assert words.whitespace.tolist() == [SPACE, NOTHING, SPACE, TAB, SPACE, LINE_END]


@pytest.mark.parametrize("line_break", BREAKS)
def test_every_kind_of_break_acts_as_a_plain_one(line_break):
    lines = [FULL, "Quill on the road.", "", "Present:", "Ivo Marsh", "Pia Lund"]
    plain, other = (read_words(NLP(each.join(lines))) for each in ("\n", line_break))
    assert [plain.texts[i] for i in plain.starts] == ["It", "Present", "Ivo", "Pia"]
    assert (other.starts.tolist(), other.whitespace.tolist()) == (
        plain.starts.tolist(),
        plain.whitespace.tolist(),
    )


@given(
    words=st.lists(st.text("abN", min_size=1, max_size=9), min_size=1, max_size=120),
    width=st.integers(50, 120),
)
def test_wrapping_a_sentence_cuts_it_nowhere(words, width):
    text = textwrap.fill(" ".join(words) + " end.", width)
    wrapped = read_words(NLP(text))
    assert wrapped.starts.tolist() == [0]
    assert wrapped.whitespace.tolist().count(WRAP) == text.count("\n")


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["A narrow column of text with Nora", "Quill in it."], ["A", "Quill"]),
        (["Dear Ivo,", FULL, "Quill.", "Best,", "Pia"], ["Dear", "It", "Best", "Pia"]),
        ([FULL, "Ivo Marsh", "Pia Lund"], ["It", "Ivo", "Pia"]),
        ([FULL, "\u2022 Ivo Marsh"], ["It", "\u2022"]),
        ([f"- {FULL}", f"- {FULL}"], ["-", "-"]),
        (["Ivo", FULL, "Pia Ltd.", "Oslo"], ["Ivo", "It", "Pia", "Oslo"]),
        (["Ivo", FULL, "pia@example.com"], ["Ivo", "It", "pia@example.com"]),
        (["A heading", FULL, "Quill."], ["A", "It"]),
        ([f"Ivo\t{FULL}", f"Pia\t{FULL}", f"Hal\t{FULL}"], ["Ivo", "Pia", "Hal"]),
        ([f"> {FULL} a", f"> {FULL}", "> Quill."], [">"]),
        ([FULL, "- or so he said."], ["It"]),
        ([FULL, "Quill, see", "https://example.com/" + "a" * 70], ["It"]),
        ([" ".join([FULL.lower()] * 4), "A heading"], ["it", "A"]),
    ],
)
def test_a_line_that_is_not_wrapped_prose_ends(lines, expected):
    assert openers("\n".join(lines)) == expected


def test_a_wrap_in_chinese_is_no_gap_at_all():
    words = read_words(NLP("\u4e00" * 25 + "\n" + "\u4e8c" * 5 + "\n" + "\u4e09" * 5))
    assert words.whitespace.tolist() == [SPACE, LINE_END, LINE_END]
    words = read_words(NLP("\u4e00" * 25 + "\n" + "\u4e8c" * 5 + "\u3002"))
    assert (words.starts.tolist(), words.whitespace[1]) == ([0], NOTHING)


def test_lines_end_within_the_sentences_that_a_doc_has():
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    assert read_words(nlp("Ada Lee\nIvo Marsh. Yes")).starts.tolist() == [0, 2, 5]
    assert read_words(nlp("Ada Lee\nIvo Marsh. Yes"), by_line=False).starts.tolist() == [0, 5]
