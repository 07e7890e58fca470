import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_promptner.core.decoding import Candidates, decode
from spacy_promptner.core.entities import Entity

MODES = ["flat", "nested", "free"]
scores = st.integers(0, 16).map(lambda n: n / 16)
rows = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 10), scores, scores), max_size=14)


def run(rows, threshold, overlap, unnested=""):
    table = numpy.array(rows).reshape(-1, 4)
    candidates = Candidates(table[:, :2].astype("int64"), table[:, 2:].astype("float32"))
    return decode(candidates, "AB", threshold=threshold, overlap=overlap, unnested=unnested)


def conflict(a, b, overlap):
    x, y = set(range(a[0], a[1])), set(range(b[0], b[1]))
    if overlap == "flat":
        return bool(x & y)
    return overlap == "nested" and bool(x & y) and not (x < y or y < x)


@pytest.mark.parametrize("overlap", MODES)
@given(rows=rows, threshold=scores, unnested=st.sampled_from(["", "A", "AB"]))
def test_decoding_equals_a_greedy_search_over_sets_of_words(overlap, rows, threshold, unnested):
    proposed = [(s, e, label, p) for s, e, *ps in rows for label, p in zip("AB", ps, strict=True)]
    expected = {}
    for start, end, label, score in sorted(proposed, key=lambda c: -c[3]):
        free = not any(conflict((start, end), other, overlap) for other in expected)
        own = [(s, e) for s, e, other in expected if other == label and label in unnested]
        free &= not any((s - start) * (e - end) <= 0 for s, e in own)
        if start < end and score > threshold and free:
            expected.setdefault((start, end, label), score)
    result = run(rows, threshold, overlap, unnested)
    assert [(entity[:3], p) for entity, p in result.items()] == list(expected.items())


@pytest.mark.parametrize("overlap", MODES)
@given(rows=rows, threshold=scores)
def test_a_threshold_only_removes_entities(overlap, rows, threshold):
    everything = run(rows, 0, overlap)
    assert run(rows, threshold, overlap) == {e: p for e, p in everything.items() if p > threshold}


def test_the_papers_decoding_filters_by_score_then_prefers_the_rank_and_one_label_a_span():
    candidates = Candidates(
        numpy.array([[0, 2], [0, 2], [1, 3]]),
        numpy.array([[0.5, 0], [0, 0.75], [1, 0]], "float32"),
        ranks=numpy.array([0.9, 0.8, 0.7], "float32"),
    )
    assert decode(candidates, "AB", threshold=0, overlap="nested") == {Entity(0, 2, "A"): 0.5}
    assert decode(candidates, "AB", threshold=0.6, overlap="nested") == {Entity(0, 2, "B"): 0.75}
    free = decode(candidates, "AB", threshold=0, overlap="free")
    assert list(free) == [Entity(0, 2, "A"), Entity(1, 3, "A")]
