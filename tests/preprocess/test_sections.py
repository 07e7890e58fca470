"""A long Doc is read in sections, with the same result."""

from itertools import accumulate

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DEFAULTS, toy_docs

from spacy_promptner import spans_to_json
from spacy_promptner.models import model
from spacy_promptner.preprocess.sections import sections
from spacy_promptner.preprocess.words import Words


@settings(max_examples=30)
@given(st.lists(st.sampled_from([1, 30, 300, 9_000, 50_000]), min_size=1, max_size=12))
def test_each_word_is_owned_once_and_any_span_from_it_is_in_sight(lengths):
    *starts, n = [0, *accumulate(lengths)]
    zeros, bounds = numpy.zeros(n, "int64"), numpy.array([0, n])
    hashes, tokens, characters = zeros.view("uint64"), numpy.arange(n), numpy.c_[zeros, zeros]
    words = Words(hashes, tokens, numpy.array(starts), bounds, zeros, bounds, (), characters)
    done = 0
    for part, first, owned in sections(words, 256, 20_000):
        assert first == done == part.tokens[0]
        assert min(owned + 256, n - first) <= len(part) < 26_000
        assert part.starts[1:].tolist() == [x - first for x in starts if 0 < x - first < len(part)]
        done += owned
    assert done == n


@pytest.mark.parametrize("separator", [" ", "\n"])
@pytest.mark.parametrize(
    ("form", "given"),
    [(form, False) for form in [*DEFAULTS, "promptner_listener", "splitner_listener"]]
    + [("splitner_markers", False)]
    + [(f"splitner_{x}", True) for x in ("default", "listener", "markers", "classifier")],
)
def test_the_spans_and_scores_are_those_of_the_whole(nlp, name, given, separator, monkeypatch):
    text = separator.join(doc.text for doc in toy_docs(130))
    nlp.get_pipe(name).cfg.update({"candidates_key": "given"} if given else {})

    def predicted():
        doc = nlp.make_doc(text)
        doc.spans["given"] = [doc[x.i : x.i + 1] for x in doc if x.is_title] + [doc[250:560]]
        return spans_to_json(nlp(doc))

    whole, cuts = predicted(), []
    monkeypatch.setattr(model, "BATCH_TOKENS", 300)
    monkeypatch.setattr(model, "sections", lambda *args: cuts.extend(sections(*args)) or cuts)
    assert len(whole) > 200
    assert predicted() == [x | {"score": pytest.approx(x["score"], abs=1e-4 + 1e-9)} for x in whole]
    assert len(cuts) > 2
