"""Words keep their place on the way into padded batches, and spans on the way back."""

from itertools import groupby, pairwise

import numpy
import pytest
import spacy
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc
from transformers import AutoTokenizer

from spacy_promptner.core.decoding import Candidates, as_spans, by_doc
from spacy_promptner.preprocess.batch import Batch
from spacy_promptner.preprocess.collate import Needs, Shapes, collate
from spacy_promptner.preprocess.sequences import Collator
from spacy_promptner.preprocess.tokenizer import Tokenizer
from spacy_promptner.preprocess.words import read_words

VOCAB = spacy.blank("en").vocab
RUNS = st.tuples(st.sampled_from(["Ada", "met", "xyzzy", ".", "\n"]), st.sampled_from([1, 2, 150]))
DOCS = st.lists(st.lists(RUNS, max_size=6), min_size=1, max_size=3).map(
    lambda docs: [Doc(VOCAB, [word for word, n in runs for _ in range(n)]) for runs in docs]
)
WORDS = DOCS.map(lambda docs: read_words(*docs)).filter(len)
every_shape = pytest.mark.parametrize(
    "shapes",
    [Shapes(), Shapes(is_fixed=True), Shapes(is_fixed=True, is_train=True)],
    ids=["free", "fixed", "fixed in training"],
)


@pytest.fixture(scope="module")
def collator(encoder):
    return Collator(Tokenizer(AutoTokenizer.from_pretrained(encoder)), 32, 128, 48)


@given(DOCS)
@settings(max_examples=40)
def test_the_words_are_the_tokens_that_are_no_whitespace(docs):
    assert read_words(*docs).texts == [x.text for doc in docs for x in doc if x.text != "\n"]


@every_shape
@given(words=WORDS)
@settings(max_examples=25)
def test_each_word_is_pooled_once_from_its_own_pieces(collator, shapes, words):
    inputs, pooled, tokenizer = collate(words, Needs(collator), shapes), [], collator.tokenizer
    for ids, mask, _, owners, _ in inputs.sequences:
        assert ids.shape[1] <= 32
        assert ids.size <= 128
        for row, is_real, own in zip(ids, mask > 0, owners, strict=True):
            assert [row[0], row[is_real][-1]] == [*tokenizer.prefix, *tokenizer.suffix]
            assert (row[~is_real] == tokenizer.padding).all()
            pooled += [(word, row[own == word].tolist()) for word in set(own.tolist()) - {-1}]
    pieces = tokenizer(words.texts)
    assert sorted(pooled) == list(enumerate(pieces))
    assert inputs.counts[: len(words)].tolist() == list(map(len, pieces))
    assert inputs.counts.all()


@every_shape
@given(words=WORDS)
@settings(max_examples=25)
def test_each_word_is_owned_by_one_window_which_stays_within_its_doc(shapes, words):
    owned = []
    for group in collate(words, Needs(None, 20), shapes).windows:
        for places, sentences, n in zip(group.places, group.sentences, group.owned, strict=True):
            places, sentences = places[sentences >= 0], sentences[sentences >= 0]
            (doc,) = set(numpy.searchsorted(words.bounds, places, "right"))
            assert (numpy.diff(places) == 1).all()
            assert (numpy.diff(sentences) == numpy.isin(places[1:], words.starts)).all()
            assert not n or places[-1] == min(places[n - 1] + 20, words.bounds[doc] - 1)
            owned += places[:n].tolist()
    assert sorted(owned) == list(range(len(words)))


@every_shape
@given(words=WORDS, skipped=st.integers(0, 3))
@settings(max_examples=25)
def test_the_annotated_docs_are_one_text_whose_words_are_owned_once(shapes, words, skipped):
    docs = numpy.searchsorted(words.bounds, range(len(words)), "right")
    assume(len(text := (docs != skipped).nonzero()[0]))
    groups = collate(words, Needs(None, 20), shapes, text).windows
    cores = [row[:n].tolist() for x in groups for row, n in zip(x.places, x.owned, strict=True)]
    assert [word for core in sorted(cores) for word in core] == text.tolist()
    assert len(text) > 256 or sum(map(bool, cores)) == 1


def runs_at(steps, cells):
    """Give each cell's word, and all the words between the two blanks round it."""
    runs, n_rows = {}, steps.shape[1]
    for row, column in enumerate(steps.T.tolist()):
        for _, run in groupby(enumerate(column), lambda cell: cell[1] < 0):
            places, own = zip(*run, strict=True)
            runs |= {step * n_rows + row: (column[step], own) for step in places}
    return [runs[cell] for cell in cells.tolist()]


def among(sentences):
    return [(word, own) for own in map(tuple, sentences) for word in own]


@every_shape
@given(words=WORDS)
@settings(max_examples=25)
def test_a_words_cell_lies_in_its_sentence_which_is_cut_at_256_words(collator, shapes, words):
    steps = collate(words, Needs(collator, 20, "sentences"), shapes).steps
    whole = [range(*ends) for ends in pairwise([*words.starts, len(words)])]
    cut = [own[i : i + 256] for own in whole for i in range(0, len(own), 256)]
    assert runs_at(steps.words, steps.cells[: len(words)]) == among(cut)


@every_shape
@given(words=WORDS)
@settings(max_examples=25)
def test_a_windows_cell_lies_in_as_much_of_its_sentence_as_it_holds(collator, shapes, words):
    inputs, cells, parts = collate(words, Needs(collator, 20, "windows"), shapes), [], []
    for group in inputs.windows:
        cells.append(group.cells[group.sentences >= 0])
        for places, sentences in zip(group.places, group.sentences, strict=True):
            parts += [places[sentences == i].tolist() for i in sorted(set(sentences) - {-1})]
    assert runs_at(inputs.steps.words, numpy.concatenate(cells)) == among(parts)
    assert (inputs.steps.words >= 0).sum() == sum(map(len, set(map(tuple, parts))))


@pytest.mark.parametrize("is_train", [False, True])
@given(words=WORDS)
@settings(max_examples=25)
def test_fixed_sizes_are_powers_of_two_or_else_the_largest(collator, is_train, words):
    shapes, given = Shapes(is_fixed=True, is_train=is_train), as_spans([(0, 1)] * 3)
    inputs = collate(words, Needs(collator, 20, "sentences"), shapes, given=given)
    arrays = [inputs.counts, inputs.whitespace, inputs.given, *inputs.spellings, *inputs.steps]
    arrays += [x.ids for x in inputs.sequences]
    assert {size.bit_count() for array in arrays for size in array.shape} == {1}
    # A window has up to 256 + 20 words, which 288 hold, and a group has room for 7 of those.
    for n_windows, length in (x.places.shape for x in inputs.windows):
        assert length == 288 or (length.bit_count() == 1 and not is_train)
        assert n_windows.bit_count() == 1 or (n_windows, length) == (7, 288)


@given(DOCS)
@settings(max_examples=40)
def test_spans_that_are_numbered_through_a_batch_go_back_to_their_docs(docs):
    batch = Batch.read(docs, [])
    own = [as_spans((i, i + 1) for i in range(b - a)) for a, b in pairwise(batch.words.bounds)]
    joined = batch.joined(own)[::-1]
    parts = by_doc(Candidates(joined, joined.astype("float32")), batch.words.bounds)
    assert [part.spans[::-1].tolist() for part in parts] == [spans.tolist() for spans in own]
