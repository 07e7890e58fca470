import pytest
import spacy
from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_promptner.preprocess.spacing import raw_text
from spacy_promptner.preprocess.words import get_words, read_words

pytestmark = pytest.mark.usefixtures("all_special_cases")


def openers(doc):
    words = get_words(doc)
    return [words[i].text for i in read_words(doc).starts]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("One left. Two came! Three?", ["One", "Two", "Three"]),
        ('"Go away!" said Ada. "Now." Then silence.', ['"', "Now", "Then"]),
        ("A heading\n\nand its text\nrun on", ["A", "and", "run"]),
        ("Ask Mr. Ito about J . Doe", ["Ask"]),
        ("  \n ", []),
    ],
)
def test_sentences_are_guessed_where_the_doc_has_none(text, expected):
    assert openers(spacy.blank("en")(text)) == expected


def test_the_docs_own_sentences_win_over_the_guess():
    words = ["Go", ".", "On", "\n", "and", "on"]
    starts = [True, False, False, True, False, False]
    assert openers(Doc(spacy.blank("en").vocab, words=words, sent_starts=starts)) == ["Go", "and"]


def test_raw_text_closes_up_tokens_whose_spacing_is_unknown():
    text = """She said , " Ada 's dog ( a pug ) did n't cost $ 5 . " Well - no !"""
    doc = Doc(Vocab(), words=text.split())
    assert raw_text(doc) == """She said, "Ada's dog (a pug) didn't cost $5." Well - no!"""
    assert raw_text(Doc(Vocab(), ["a", "."], [True, False])) == "a ."
