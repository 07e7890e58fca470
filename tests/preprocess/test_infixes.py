"""A tokenizer that is fitted to gold spans."""

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from spacy_promptner.data.corpus import retokenized
from spacy_promptner.preprocess.gold import align_gold
from spacy_promptner.preprocess.infixes import add_infixes, find_infixes
from spacy_promptner.preprocess.spacing import raw_text
from spacy_promptner.preprocess.words import read_words


def fitted(marked):
    """Fit a tokenizer to a text whose gold spans stand between bars."""
    nlp, parts = spacy.blank("en"), marked.split("|")
    words = [part for part in parts if part]
    gold = Doc(nlp.vocab, words, [False] * len(words))
    first = bool(parts[0])
    gold.spans["sc"] = [Span(gold, i, i + 1, "X") for i in range(first, len(words), 2)]
    rules = find_infixes([retokenized(nlp, gold)], ["sc"])
    add_infixes(nlp.tokenizer, rules)
    return nlp, rules, align_gold(retokenized(nlp, gold), "sc").misaligned


def tokens(nlp, text):
    return [token.text for token in nlp(text)]


@pytest.mark.parametrize(
    "marked",
    [
        '{"name":"|Nora Quill|","city":"|Bristol|"}',
        "name=|Nora Quill|;city=|Bristol|",
        "name:|Nora|,mail:|nora@example.com|",
        "take |50|qd",
        "by|Nora|Quill",
        "pay$|Nora|",
        "|\u0418\u0432\u0430\u043d|_\u0434\u043e\u043c",
        "1.|\u6797\u5c0f\u821f|\u53bb\u4e86|\u82cf\u5dde|",
        "|\uc11c\uc6b8|\uc5d0\uc11c",
        "\u0e17\u0e35\u0e48|\u0e20\u0e39\u0e40\u0e01\u0e47\u0e15|",
    ],
)
def test_the_gold_fits_afterwards_and_plain_words_stay_whole(marked):
    nlp, rules, misaligned = fitted(marked)
    assert rules and not misaligned
    plain = "Plain words CAPITALS \u0441\u043b\u043e\u0432\u043e 2024 https://example.com/a=b"
    assert tokens(nlp, plain) == plain.split()
    restored = spacy.blank("en").from_bytes(nlp.to_bytes())
    assert tokens(restored, marked.replace("|", "")) == tokens(nlp, marked.replace("|", ""))


@pytest.mark.parametrize("marked", ["|Bristol|ian", "|T|cell", "|AB|C", "|19|84", "|e|\u0301"])
def test_a_cut_inside_a_word_or_a_number_gets_no_rule(marked):
    _, rules, misaligned = fitted(marked)
    assert (rules, len(misaligned)) == ([], 1)


@pytest.mark.usefixtures("all_special_cases")
def test_an_emoticon_gives_way_and_an_abbreviation_does_not():
    nlp, _, misaligned = fitted("|Nora (CEO)|: |Ivo|.x")
    assert not misaligned
    assert tokens(nlp, "Mr. Marsh") == ["Mr.", "Marsh"]


def test_a_letter_keeps_its_marks_and_a_number_opens_no_sentence():
    nlp, _, _ = fitted("\u0e01|\u0e02| and |2|.|5|")
    assert tokens(nlp, "\u0e17\u0e35\u0e48\u0e01") == ["\u0e17\u0e35\u0e48", "\u0e01"]
    assert read_words(nlp("take 2.5 or 3.5")).starts.tolist() == [0]


@settings(max_examples=30)
@given(
    names=st.lists(st.text("aB7", min_size=1, max_size=4), min_size=1, max_size=4),
    glue=st.lists(st.text('=;:"_*^]\\$\u4e00', min_size=1, max_size=2), min_size=4, max_size=4),
)
def test_names_fit_between_any_signs(names, glue):
    marked = "".join(f"x{signs}|{name}|" for name, signs in zip(names, glue, strict=False))
    nlp, _, misaligned = fitted(marked.replace("|x", "|"))
    assert not misaligned
    assert nlp(marked).text == marked


def test_addresses_stay_whole_unless_text_is_glued_to_them():
    nlp = spacy.blank("en")
    add_infixes(nlp.tokenizer, ["COLON|letter", "FULL STOP|letter"])
    add_infixes(nlp.tokenizer, ["unspaced", "COLON|letter"])
    whole = "Nora.Quill@example.com mary-jane@my-firm.com https://example.org/a:b"
    for each in (nlp, spacy.blank("en").from_bytes(nlp.to_bytes())):
        assert tokens(each, whole) == whole.split()
        assert tokens(each, "www.example.com\u662f\u5317")[-2:] == ["\u662f", "\u5317"]
    other = spacy.blank("en")
    add_infixes(other.tokenizer, ["EQUALS SIGN|letter"])
    assert len(other("https://example.org/wiki/Paris,_Texas")) == 1


def test_a_rule_that_is_mistyped_is_named():
    with pytest.raises(ValueError, match=r"'colon' in \[initialize.before_init\] is no infix rule"):
        add_infixes(spacy.blank("en").tokenizer, ["colon"])


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("2 0 0 8 \u5e74 M B A \u3002", "2008\u5e74MBA\u3002"),
        ("\u6211\u4eec \u5728 New York \u3002", "\u6211\u4eec\u5728New York\u3002"),
        ("I saw a \u6771\u4eac poster .", "I saw a \u6771\u4eac poster."),
        ("Zhang Wei ( \u5f20 \u4f1f ) , a poet", "Zhang Wei (\u5f20\u4f1f), a poet"),
        ("\u4ed6 \u8bf4 a poet \u3002", "\u4ed6\u8bf4a poet\u3002"),
        ("the word \u6797 means forest .", "the word \u6797 means forest."),
    ],
)
def test_tokens_of_a_script_without_spaces_are_closed_up(words, text):
    assert raw_text(Doc(Vocab(), words.split())) == text
