"""Prepared examples are aligned once, and no change that a user may make goes unseen."""

import gc
import weakref

import pytest
import spacy
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example

from spacy_promptner.core.entities import Entity
from spacy_promptner.preprocess import gold
from spacy_promptner.preprocess.fingerprints import key_of, sentence_keys, sentences_of
from spacy_promptner.preprocess.gold import align_gold, keys_of, prepare, words_of
from spacy_promptner.preprocess.words import letter_offsets, word_offsets
from spacy_promptner.training.examples import Augmentation

NLP = spacy.blank("en")
TEXT = "Ada Lee left. Oslo slept."
GOLD = [Entity(0, 2, "PER"), Entity(4, 5, "LOC")]


def example_of(text=TEXT):
    reference = NLP(text)
    reference.spans["sc"] = [Span(reference, *entity[:3]) for entity in GOLD]
    return Example(NLP(text), reference)


class Reader:
    """A component that notes what its examples give."""

    def __call__(self, doc):
        return doc

    def update(self, examples, **options):
        entities = [align_gold(example, "sc").entities for example in examples]
        self.read = words_of(examples).texts, entities, keys_of(examples)


@Language.factory("test_prepared_reader")
def make_reader(nlp, name):
    return Reader()


@Language.component("test_prepared_merger")
def merge_first_two(doc):
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:2])
    return doc


@pytest.fixture
def reading():
    nlp = spacy.blank("en")
    nlp.add_pipe("test_prepared_merger")
    reader = nlp.add_pipe("test_prepared_reader")

    def read(examples, **options):
        nlp.update(examples, sgd=False, **options)
        return reader.read

    return read


def test_the_copies_that_spacy_makes_in_an_update_are_not_aligned_again(reading, monkeypatch):
    examples = prepare([example_of()])
    keys = {key_of(["adaleeleft"]), key_of(["osloslept"])}
    expected = ["Ada", "Lee", "left", ".", "Oslo", "slept", "."], [GOLD], keys
    assert reading(examples) == expected
    align_gold(examples[0], "sc").entities.clear()
    monkeypatch.delattr(gold, "lettered_entities")
    monkeypatch.setattr(gold, "sentence_keys", set)
    assert reading(examples) == expected


def test_the_gold_follows_an_annotating_component_that_changes_the_tokens(reading):
    examples = prepare([example_of()])
    for _ in range(2):
        assert reading(examples)[1] == [GOLD]
        texts, entities, _ = reading(examples, annotates=["test_prepared_merger"])
        assert (texts[0], entities) == ("Ada Lee", [[Entity(0, 1, "PER"), Entity(3, 4, "LOC")]])


def test_an_example_may_change_unless_a_run_holds_it_prepared(reading):
    example = example_of()
    assert reading([example]) == reading(prepare([example]))
    example.reference.spans["sc"] = [Span(example.reference, 2, 5, "EVENT")]
    assert reading([example])[1:] == ([[Entity(2, 5, "EVENT")]], {key_of([TEXT])})


def test_an_augmenter_changes_its_copy_and_not_what_is_remembered(reading):
    def drop_first(nlp, example):
        example.reference.spans["sc"] = list(example.reference.spans["sc"])[1:]
        yield example

    examples = prepare([example_of()])
    assert reading(examples)[1] == [GOLD]
    assert reading(Augmentation(drop_first).apply(NLP, examples))[1] == [GOLD[1:]]
    assert reading(examples)[1] == [GOLD]


def test_nothing_keeps_a_prepared_examples_docs_alive():
    (example,) = prepare(
        [Example(Doc(NLP.vocab, ["Ada", "Lee", "left.", "Osloslept."]), example_of().y)]
    )
    assert [span.text for span in align_gold(example, "sc").misaligned] == ["Oslo"]
    reference = weakref.ref(example.reference)
    del example
    gc.collect()
    assert reference() is None


def test_docs_have_the_same_keys_together_as_alone():
    docs = [
        NLP(""),
        example_of().y,
        NLP("\n"),
        NLP("\nOne.\n\nTwo. Three"),
        example_of("A b c d. E").y,
    ]
    docs[3].spans["other"] = [docs[3][4:7]]
    assert [x[:4] for x in sentences_of(docs[3])] == [(0, 4, 2, False), (4, 7, 3, True)]
    assert sentence_keys(docs) == {x.key for doc in docs for x in sentences_of(doc)}


def test_offsets_count_no_whitespace_even_inside_a_word():
    doc = Doc(NLP.vocab, ["\n", "New York", "\t", "is", "is"])
    assert letter_offsets(doc) == [0, 0, 7, 7, 9, 11]
    assert word_offsets(doc) == [0, 7, 9, 11]
