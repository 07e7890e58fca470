import math

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from spacy_promptner.core.calibration import Calibration
from spacy_promptner.core.decoding import Candidates, Decoder, as_spans
from spacy_promptner.core.discontinuous import no_gaps
from spacy_promptner.core.entities import Entity

MODES = ["flat", "nested", "free"]
scores = st.integers(0, 16).map(lambda n: n / 16)
rows = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 10), scores, scores), max_size=14)


def decode(candidates, labels, threshold, **rules):
    return Decoder(labels, **rules).decode(candidates, threshold).scored(labels)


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
@given(rows=rows, a=scores, b=scores)
def test_a_span_below_its_labels_threshold_is_as_if_never_proposed(overlap, rows, a, b):
    passing = [(start, end, p * (p > a), q * (q > b)) for start, end, p, q in rows]
    assert run(rows, {"A": a, "B": b}, overlap) == run(passing, 0, overlap)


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


def words_of(entity):
    return {i for part in entity.parts for i in range(*part)}


def clash(a, b, overlap, unnested):
    x, y = words_of(a), words_of(b)
    if a.label == b.label and a.label in unnested and (x <= y or y <= x):
        return True
    return overlap != "free" and x == y if a.gaps or b.gaps else conflict(a, b, overlap)


def slowly(candidates, decoder, threshold):
    """Calibrate every score, and check each entity against every one that was accepted."""
    spans, raw, ranks, gaps, _ = candidates
    proposed = []
    for row, (start, end) in enumerate(spans.tolist()):
        own = () if gaps is None else tuple((start + a, start + b) for a, b in gaps[row])
        for label, line, p in zip(decoder.labels, decoder.calibrations, raw[row], strict=True):
            if start < end and (score := line.apply(numpy.array([p])).item()) > threshold:
                rank = score if ranks is None else ranks[row]
                proposed.append((rank, Entity(start, end, label, own), score))
    accepted, seen = {}, set()
    for _, entity, score in sorted(proposed, key=lambda x: -x[0]):
        name = entity if ranks is None else entity[:2]
        if name not in seen and not any(clash(entity, x, *decoder[1:3]) for x in accepted):
            accepted[entity] = score
        seen.add(name)
    return accepted


@st.composite
def texts(draw, has_ranks, has_gaps):
    """Give the token of each word, the number of tokens, and candidates that count words."""
    is_word = draw(st.lists(st.sampled_from([True, True, True, False]), max_size=14))
    tokens, spans, gaps = numpy.flatnonzero(is_word), [], no_gaps(8)
    for row in range(draw(st.integers(0, 8)) if len(tokens) else 0):
        start = draw(st.integers(0, len(tokens) - 1))
        width = draw(st.integers(1, min(6, len(tokens) - start)))
        left_out = draw(st.sets(st.integers(1, width - 2))) if has_gaps and width > 2 else ()
        gaps[row] = Entity.from_parts([(i, i + 1) for i in range(width) if i not in left_out], "")[
            3
        ]
        spans.append((start, start + width))
    table = draw(arrays("float32", (len(spans), 4), elements=scores, fill=st.nothing()))
    ranks, gaps = table[:, 3] if has_ranks else None, gaps[: len(spans)] if has_gaps else None
    return tokens, len(is_word), Candidates(as_spans(spans), table[:, :3], ranks, gaps)


lines = st.sampled_from([Calibration(), Calibration(0.5, -1.0), Calibration(2.0, 1.5)])


@pytest.mark.parametrize("overlap", MODES)
@pytest.mark.parametrize("kind", ["plain", "ranks", "gaps"])
@given(data=st.data(), threshold=scores, unnested=st.sampled_from(["", "A", "BC"]))
def test_a_batch_decodes_as_each_text_does_slowly(overlap, kind, data, threshold, unnested):
    batch = data.draw(st.lists(texts(kind == "ranks", kind == "gaps"), min_size=1, max_size=3))
    decoder = Decoder("ABC", overlap, unnested, data.draw(st.tuples(lines, lines, lines)))
    expected, pieces, every, bounds = [], [], [], [0]
    for tokens, n_tokens, candidates in batch:
        first, last = tokens.item, numpy.r_[0, tokens + 1].item
        found = slowly(candidates, decoder, threshold)
        expected.append([(entity.moved(first, last), p) for entity, p in found.items()])
        pieces.append(candidates.take(slice(None), len(every)))
        every += list(tokens + bounds[-1])
        bounds.append(bounds[-1] + n_tokens)
    found = decoder.decode(Candidates.join(pieces), threshold)
    by_doc = found.on_characters(numpy.array(every, "int64")[:, None] + [0, 1]).by_doc(
        "ABC", numpy.array(bounds)
    )
    assert [list(own.items()) for own in by_doc] == expected


@given(
    line=st.builds(Calibration, st.floats(0.1, 20), st.floats(-20, 20)),
    raw=arrays("float32", (6, 1), elements=st.floats(0, 1, width=32), fill=st.nothing()),
)
def test_a_score_that_is_calibrated_to_just_above_the_threshold_is_kept(line, raw):
    candidates = Candidates(as_spans((i, i + 1) for i in range(6)), raw)
    decoder = Decoder("A", "flat", (), [line])
    for score in line.apply(raw[:, 0]).tolist():
        for threshold in (score, math.nextafter(score, 0), 0, 1):
            found = decoder.decode(candidates, threshold).scored("A")
            assert found == slowly(candidates, decoder, threshold)


def test_many_labels_are_each_kept_from_nesting_in_themselves_alone():
    labels = [f"L{i}" for i in range(130)]
    table = numpy.zeros((2, 130), "float32")
    table[0, [0, 63, 129]], table[1, [0, 126, 129]] = 0.9, 0.8
    candidates = Candidates(as_spans([(0, 3), (1, 2)]), table)
    found = decode(candidates, labels, 0.5, overlap="free", unnested=labels[1:])
    assert [(x.start, int(x.label[1:])) for x in found] == [
        (0, 0),
        (0, 63),
        (0, 129),
        (1, 0),
        (1, 126),
    ]
