"""Which spans a sure mention speaks for, and what that makes of their scores."""

import numpy
import pytest
import spacy
from hypothesis import given, seed
from hypothesis import strategies as st
from spacy.tokens import Doc

from spacy_promptner.core.decoding import Candidates, Decoder, as_spans
from spacy_promptner.core.discontinuous import no_gaps
from spacy_promptner.preprocess.repeats import with_support
from spacy_promptner.preprocess.words import read_words

VOCAB = spacy.blank("en").vocab
SCORES = {"[": (0.95, 0.01), "{": (0.2, 0.01), "<": (0.1, 0.7)}  # sure, unsure, another label


def supported(*texts, branches=([0, 1],), ending=" there . So ends it"):
    """Each candidate stands between a key of `SCORES` and `]`."""
    docs, opened, rows, n_words = [], [], [], 0
    for text in (text and text + ending for text in texts):
        docs.append(Doc(VOCAB, [x for x in text.split() if x not in (*SCORES, "]")]))
        for word in text.split():
            if word in SCORES:
                opened.append((n_words, word))
            elif word == "]":
                start, kind = opened.pop()
                rows.append(((start, n_words), SCORES[kind]))
            else:
                n_words += 1
    spans, scores = zip(*rows, strict=True)
    candidates, words = Candidates(as_spans(spans), numpy.float32(scores)), read_words(*docs)
    return with_support(candidates, words, VOCAB, branches), words


def found(*texts, overlap="nested", **settings):
    candidates, words = supported(*texts, **settings)
    entities = Decoder("AB", overlap, repeats=4).decode(candidates, 0.5).entities("AB")
    return [f"{' '.join(words.texts[a:b])}/{label}" for a, b, label, _ in sorted(entities)]


@pytest.mark.parametrize(
    ("text", "later"),
    [
        ("[ Pia Lund ] left . I saw { Pia Lund ]", ["Pia Lund/A"]),
        ("[ Pia Lund ] left . I saw { Lund Pia ]", []),
        ("[ Pia Lund ] left . { PIA LUND ] IS BACK", ["PIA LUND/A"]),
        ("[ Nora Quill ] left . { Quill ] and { Nora ]", ["Quill/A", "Nora/A"]),
        ("[ May Quill ] left in { May ] . { Quill ] sang", ["Quill/A"]),
        ("[ June ] left in { June ]", []),
        ("[ Will Quill ] left . { Will ] she come", []),
        ("[ Rose Quill ] rose . { Rose ] petals fell", []),
        ("[ Bank of England ] in { England ]", []),
        ("[ Mr. Quill ] met { Mr. ] Lund", []),
        ("[ Apple ] sells no { apple ]", []),
        ("[ US ] and the { US ]", ["US/A"]),
        ("[ Lund ] met [ Pia { Lund ] ]", ["Pia Lund/A"]),
        ("[ Lund ] met [ the mayor of { Lund ] ]", ["the mayor of Lund/A", "Lund/A"]),
        ("[ 北 京 ] 和 { 北 京 ]", ["北 京/A"]),
    ],
)
def test_a_sure_mention_speaks_for_its_name_and_its_distinctive_words(text, later):
    assert found(text)[1:] == later


def test_a_mention_does_not_speak_for_itself_or_for_another_doc():
    candidates, _ = supported("[ [ Pia Lund ] ] left", "{ Pia Lund ] and { Lund ]", "", "[ Lund ]")
    assert not candidates.support.any()


def test_a_lone_sentence_is_left_alone_unless_it_is_too_long_to_be_one():
    text = "[ Lund ] met { Lund ]"
    assert found(text, text + " again" * 100, text, ending="") == ["Lund/A"] * 4


def test_most_mentions_settle_a_names_label():
    text = "[ Lund ] , [ Lund ] , [ Lund ] and < Lund ]"
    assert found(text) == ["Lund/A"] * 4
    assert found(text, overlap="free")[-2:] == ["Lund/A", "Lund/B"]


def test_a_branch_has_no_say_in_anothers_labels():
    text = "[ Lund ] met < Pia { Lund ] ]"
    assert found(text) == ["Lund/A", "Pia Lund/B"]
    assert found(text, branches=[[0], [1]]) == ["Lund/A", "Pia Lund/B", "Lund/A"]


def test_a_discontinuous_entity_is_no_mention_of_its_covering_span():
    candidates, words = supported("[ Pia or Lund ] and { Pia or Lund ]")
    assert candidates.support.any()
    gaps = no_gaps(2)
    gaps[0] = ((1, 2),)
    assert not with_support(candidates._replace(gaps=gaps), words, VOCAB, [[0, 1]]).support.any()


_MENTIONS = st.tuples(st.sampled_from("[{<"), st.text("XYZ", min_size=1, max_size=4))


@seed(0)
@given(st.lists(st.lists(_MENTIONS, min_size=1, max_size=8), min_size=1, max_size=3))
def test_the_support_counts_the_docs_other_sure_mentions(docs):
    """Single letters are not distinctive."""
    texts = [" , ".join(f"{kind} {' '.join(name)} ]" for kind, name in doc) for doc in docs]
    expected = []
    for doc in docs:
        for i, (_, name) in enumerate(doc):
            kinds = [kind for j, (kind, other) in enumerate(doc) if other == name and j != i]
            expected.append([min(0.95 * kinds.count("["), 4), min(0.7 * kinds.count("<"), 4)])
    candidates, _ = supported(*texts)
    assert numpy.expm1(candidates.support) == pytest.approx(numpy.array(expected), abs=1e-5)
    raised, rows = Decoder("AB", "nested", repeats=20).above(candidates, 0)
    assert numpy.bincount(rows, raised.scores).max() < 1 + 1e-6
