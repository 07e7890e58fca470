"""A long Doc is read in sections, with the same result."""

from itertools import accumulate

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import toy_docs

from spacy_promptner import spans_to_json
from spacy_promptner.models import branches
from spacy_promptner.preprocess import sections as module
from spacy_promptner.preprocess.words import Words


@settings(max_examples=30)
@given(st.lists(st.sampled_from([1, 30, 300, 9_000, 50_000]), min_size=1, max_size=12))
def test_each_word_is_owned_once_and_any_span_from_it_is_in_sight(lengths):
    *starts, n = [0, *accumulate(lengths)]
    zeros, bounds = numpy.zeros(n, "int64"), numpy.array([0, n])
    words = Words(zeros.view("uint64"), numpy.arange(n), numpy.array(starts), bounds, zeros, n, ())
    done = 0
    for part, first, owned in module.sections(words, 256):
        assert first == done == part.tokens[0]
        assert min(owned + 256, n - first) <= len(part) < 26_000
        assert part.starts[1:].tolist() == [x - first for x in starts if 0 < x - first < len(part)]
        done += owned
    assert done == n


def test_the_spans_and_scores_are_those_of_the_whole(nlp, monkeypatch):
    text = " ".join(doc.text for doc in toy_docs(130))
    whole = spans_to_json(nlp(text))
    for owner in (module, branches):
        monkeypatch.setattr(owner, "SECTION_WORDS", 300)
    assert len(whole) > 200
    assert spans_to_json(nlp(text)) == [
        x | {"score": pytest.approx(x["score"], abs=2e-4)} for x in whole
    ]
