import re
from itertools import accumulate

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_promptner.core.decoding import outermost
from spacy_promptner.core.entities import Entity
from spacy_promptner.models.papers.tags import n_tags, read_tags, tag_pieces


def decoded(*tags, n_types=1):
    """Take one list of tags for each question."""
    spans, scores, *_ = read_tags(numpy.eye(n_tags(n_types), dtype="float32")[list(tags)])
    assert (scores.max(1, initial=0) > 0).all()
    return [(*span, kind) for span, kind in zip(spans.tolist(), scores.argmax(1), strict=True)]


def numbered(letters):
    return ["OBIE".index(letter) for letter in letters]


def test_pieces_are_tagged_and_a_mention_that_ends_the_text_ends_in_e():
    tags = tag_pieces([(0, 1, 0), (1, 2, 0), (3, 5, 0)], [0, 1, 3, 4, 6, 8])
    assert tags.tolist() == numbered("BBEOBIIE")


@given(st.text("OBIE", min_size=1, max_size=12))
def test_b_opens_i_and_e_extend_and_strays_are_ignored(letters):
    expected = [(*match.span(), 0) for match in re.finditer("B[IE]*", letters)]
    assert decoded(numbered(letters)) == expected


@given(
    st.lists(st.integers(1, 3), min_size=12, max_size=12),
    st.lists(st.tuples(st.integers(0, 11), st.integers(1, 4), st.integers(0, 2)), max_size=6),
)
def test_the_first_pieces_tags_give_back_the_outermost_mentions(sizes, mentions):
    gold = outermost(Entity(start, min(start + n, 12), kind) for start, n, kind in mentions)
    gold, offsets = [entity[:3] for entity in gold], [0, *accumulate(sizes)]
    assert decoded(tag_pieces(gold, offsets)[offsets[:-1]], n_types=3) == sorted(gold)


def test_a_tag_of_another_type_closes_a_span():
    assert decoded([1, 2, 5, 2], n_types=2) == [(0, 2, 0)]


def test_where_questions_compete_for_a_word_the_earliest_wins():
    assert decoded(numbered("OOBEO"), numbered("BIIEB")) == [(0, 2, 1), (2, 4, 0), (4, 5, 1)]


@pytest.mark.parametrize(
    ("opens", "extends", "goes_on", "score"),
    [(0.6, 0.9, 0.1, 0.6), (0.9, 0.7, 0.1, 0.7), (0.9, 0.9, 0.2, 0.8)],
)
@pytest.mark.parametrize("question", [0, 1])
def test_a_spans_score_is_its_least_sure_step(opens, extends, goes_on, score, question):
    rows = [[1 - opens, opens, 0, 0], [1 - extends, 0, extends / 2, extends / 2]]
    answers = [[[1, 0, 0, 0]] * 3] * 2
    answers[question] = [*rows, [1 - goes_on, 0, goes_on, 0]]
    spans, scores, *_ = read_tags(numpy.array(answers))
    assert spans.tolist() == [[0, 2]]
    assert scores[0, question] == pytest.approx(score)
