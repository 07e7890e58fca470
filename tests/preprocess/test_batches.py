"""Words keep their place on the way into padded batches, and spans on the way back."""

from itertools import pairwise

import numpy
import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc
from spacy_promptner.preprocess.span_windows import doc_windows
from transformers import AutoTokenizer

from spacy_promptner.core.decoding import Candidates, as_spans, by_doc
from spacy_promptner.preprocess.batch import Batch
from spacy_promptner.preprocess.sequences import Collator
from spacy_promptner.preprocess.tokenizer import Tokenizer
from spacy_promptner.preprocess.words import read_words

VOCAB = spacy.blank("en").vocab
RUNS = st.tuples(st.sampled_from(["Ada", "met", "xyzzy", ".", "\n"]), st.sampled_from([1, 2, 150]))
DOCS = st.lists(st.lists(RUNS, max_size=6), min_size=1, max_size=3).map(
    lambda docs: [Doc(VOCAB, [word for word, n in runs for _ in range(n)]) for runs in docs]
)


@pytest.fixture(scope="module")
def collator(encoder):
    return Collator(Tokenizer(AutoTokenizer.from_pretrained(encoder)), 32, 128, 48)


@given(docs=DOCS)
@settings(max_examples=40)
def test_each_word_is_pooled_once_from_its_own_pieces(collator, docs):
    words, pooled = read_words(*docs), []
    assert words.texts == [token.text for doc in docs for token in doc if token.text != "\n"]
    for pieces, counts, places in collator.sentences(words):
        assert pieces.ids.shape[1] <= 32
        assert pieces.ids.size <= 128
        own = [pieces.ids[pieces.words == i].tolist() for i in range(len(places))]
        assert list(map(len, own)) == counts.tolist()
        pooled += zip(places.tolist(), own, strict=True)
    assert sorted(pooled) == list(enumerate(collator.tokenizer(words.texts)))


@given(DOCS)
@settings(max_examples=40)
def test_each_word_is_owned_by_one_window_which_stays_within_its_doc(docs):
    words, owned = read_words(*docs), []
    for batch in doc_windows(words, reach=20):
        assert batch.lengths.sum() == (batch.sentences >= 0).sum()
        for places, sentences, n in zip(batch.places, batch.sentences, batch.owned, strict=True):
            assert len(set(numpy.searchsorted(words.bounds, places[sentences >= 0], "right"))) == 1
            owned += places[:n].tolist()
    assert sorted(owned) == list(range(len(words)))


@given(DOCS)
@settings(max_examples=40)
def test_spans_that_are_numbered_through_a_batch_go_back_to_their_docs(docs):
    batch = Batch(docs, [])
    own = [as_spans((i, i + 1) for i in range(b - a)) for a, b in pairwise(batch.words.bounds)]
    joined = batch.joined(own)[::-1]
    parts = by_doc(Candidates(joined, joined.astype("float32")), batch.words.bounds)
    assert [part.spans[::-1].tolist() for part in parts] == [spans.tolist() for spans in own]
