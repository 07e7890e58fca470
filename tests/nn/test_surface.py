import re
import string

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_promptner.core.arrays import Spellings
from spacy_promptner.nn.papers.tagger import Tagger
from spacy_promptner.nn.surface import LetterCNN, Surface
from spacy_promptner.preprocess.surface import OPENER, SEPARATOR, letter_ids, pattern_of, spell

PRINTABLE = string.digits + string.ascii_letters + string.punctuation


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        (OPENER, "C"),
        (SEPARATOR, "S"),
        ("[CLS]", "[uuu]"),
        ("cell", "L"),
        ("DNA", "U"),
        ("A", "U"),
        ("Oslo", "F"),
        ("mRNA", "M"),
        ("McKay", "M"),
        ("Ab-12", "ul-dd"),
        ("2023", "dddd"),
        ("Émile", "F"),
        ("β2", "ld"),
        ("東京", "M"),
    ],
)
def test_the_papers_patterns_and_those_of_other_scripts(text, pattern):
    assert pattern_of(text) == pattern


@given(st.text("abAB", min_size=1, max_size=4) | st.text(PRINTABLE, min_size=1))
def test_patterns_equal_those_of_regular_expressions(text):
    rules = {"[a-z]+": "L", "[A-Z]+": "U", "[A-Z][a-z]+": "F", "[A-Za-z]+": "M"}
    by_character = re.sub("[0-9]", "d", re.sub("[A-Z]", "u", re.sub("[a-z]", "l", text)))
    fitting = (symbol for rule, symbol in rules.items() if re.fullmatch(rule, text))
    assert pattern_of(text) == next(fitting, by_character)


@given(st.lists(st.text("abc☃★", max_size=9), min_size=1, max_size=5), st.booleans())
@settings(max_examples=30)
def test_each_string_is_convolved_as_conv1d_does_it_alone_with_five_letters_at_least(texts, fixed):
    torch.manual_seed(0)
    cnn = LetterCNN("abc", longest_kernel=5, filters=2, width=7)
    for weight in [cnn.embedding.weight[1:], *cnn.convolutions.parameters()]:
        torch.nn.init.normal_(weight)
    vectors = cnn(*map(torch.from_numpy, letter_ids(texts, "abc", str.strip)), is_fixed=fixed)
    for text, vector in zip(texts, vectors, strict=True):
        ids = ["_?abc".index(c if c in "abc_" else "?") for c in text.ljust(5, "_")]
        letters = cnn.embedding(torch.tensor(ids)).T
        pooled = torch.cat([convolve(letters).amax(1) for convolve in cnn.convolutions])
        torch.testing.assert_close(vector, cnn.output(pooled.relu()), atol=1e-4, rtol=1e-4)


def test_the_published_detector_has_the_published_sizes():
    surface = {"characters": True, "patterns": True, "filters": 16, "width": 768}
    tagger = Tagger(input_width=768, n_tags=4, surface=surface, typed=False)
    characters, patterns = tagger.surface.characters, tagger.surface.patterns
    assert characters.embedding.weight.shape == (94 + 2, 50)
    assert patterns.embedding.weight.shape == (9 + 32 + 2, 50)
    assert characters.output.weight.shape == (768, 4000)
    assert patterns.output.weight.shape == (768, 2400)
    assert tagger.surface.lstm.hidden_size == 256
    assert tagger.output.weight.shape == (4, 2048)


def test_patterns_are_read_within_a_sequence_and_hide_the_letters():
    surface = Surface(characters=False, patterns=True, filters=1, width=6).eval()
    spellings = Spellings(*map(torch.from_numpy, spell(["Ada", "met", "Oslo", "ran", "Ada", "12"])))
    (read,) = surface(spellings, torch.tensor([2, 2, 2]))
    torch.testing.assert_close(read[:2], read[2:4], atol=1e-8, rtol=0)
    assert not torch.equal(read[0], read[4])
