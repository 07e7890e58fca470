"""From scored candidates to entities: threshold, duplicates, conflicts and order."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy
from numpy.typing import NDArray

from .discontinuous import no_gaps
from .entities import Entity, are_nested, contiguous, overlapping

Overlap = Literal["flat", "nested", "free"]
Scored = dict[Entity, float]
Spans = NDArray[numpy.int64]
"""(spans, 2): Starts and exclusive ends."""


class Candidates(NamedTuple):
    """What a model proposes for one text. A span may occur more than once.

    scores (candidates, labels): The probability that the span is an entity with that label.
    ranks (candidates): If given, the higher rank wins a conflict, whatever the scores, and a
        span gets one label in every mode.
    gaps (candidates): From a model that finds discontinuous entities, the `Gaps` of each, counted
        from its span's start.
    """

    spans: Spans
    scores: NDArray[numpy.float32]
    ranks: NDArray[numpy.float32] | None = None
    gaps: NDArray[numpy.object_] | None = None

    @classmethod
    def join(cls, pieces: Sequence[Self]) -> Self:
        spans, scores, ranks, gaps = zip(*pieces, strict=True)
        joined = cls(numpy.concatenate(spans), numpy.concatenate(scores))
        if ranks[0] is not None:
            joined = joined._replace(ranks=numpy.concatenate(ranks))
        if any(own is not None for own in gaps):
            every = [no_gaps(len(x.spans)) if x.gaps is None else x.gaps for x in pieces]
            joined = joined._replace(gaps=numpy.concatenate(every))
        return joined

    def take(self, rows: NDArray, shift: int = 0) -> Self:
        """Keep some candidates, and add to their offsets."""
        spans, *others = (None if array is None else array[rows] for array in self)
        return type(self)(spans + shift, *others)  # type: ignore[operator, arg-type]

    def on_tokens(self, tokens: NDArray[numpy.int64], n_before: int) -> Self:
        """Count tokens and not words, given each word's token and the tokens before the text."""
        starts, ends = self.spans.T
        spans = numpy.c_[tokens[starts], tokens[ends - 1] + 1] - n_before
        if self.gaps is None:
            return self._replace(spans=spans)
        gaps = self.gaps.copy()
        for row in gaps.nonzero()[0]:
            at = (tokens[starts[row] : ends[row]] - tokens[starts[row]]).tolist()
            gaps[row] = tuple((at[start - 1] + 1, at[end]) for start, end in gaps[row])
        return self._replace(spans=spans, gaps=gaps)

    def entity(self, row: int, label: str) -> Entity:
        start, end = self.spans[row].tolist()
        gaps = () if self.gaps is None else self.gaps[row]
        return Entity(start, end, label, tuple((start + a, start + b) for a, b in gaps))


def dump_scored(scored: Scored) -> list[list[Any]]:
    """Give rows for JSON: a start, an end, a label, a score, and then any gaps."""
    return [[x.start, x.end, x.label, score, *x.gaps] for x, score in scored.items()]


def parse_scored(rows: Iterable[Sequence[Any]]) -> Scored:
    return {Entity(a, b, label, tuple(map(tuple, gaps))): p for a, b, label, p, *gaps in rows}


def as_spans(bounds: Iterable[Sequence[int]]) -> Spans:
    return numpy.array(list(bounds), dtype="int64").reshape(-1, 2)


def by_doc(candidates: Candidates, bounds: Sequence[int]) -> list[Candidates]:
    """Share out candidates that are numbered through several Docs, and number them within each.

    bounds: The words before each Doc, and after the last.
    """
    docs = numpy.searchsorted(bounds, candidates.spans[:, 0], "right") - 1
    order = docs.argsort(kind="stable")
    rows = numpy.split(order, docs[order].searchsorted(range(1, len(bounds) - 1)))
    return [candidates.take(own, -first) for own, first in zip(rows, bounds, strict=False)]


def decode(
    candidates: Candidates,
    labels: Sequence[str],
    *,
    threshold: float,
    overlap: Overlap,
    unnested: Container[str] = (),
) -> Scored:
    """Keep the best compatible entities above the threshold, best first."""
    rows, columns = numpy.nonzero(candidates.scores.astype(numpy.float64) > threshold)
    scores = candidates.scores[rows, columns]
    order = scores if candidates.ranks is None else candidates.ranks[rows]
    ranked: Scored = {}
    taken = set()
    for i in numpy.argsort(-order, kind="stable"):
        entity = candidates.entity(rows[i], labels[columns[i]])
        if entity.start < entity.end and entity[:2] not in taken:
            ranked.setdefault(entity, float(scores[i]))
        if candidates.ranks is not None:
            taken.add(entity[:2])
    return {entity: ranked[entity] for entity in filter_overlap(ranked, overlap, unnested)}


def filter_overlap(
    entities: Iterable[Entity], overlap: Overlap, unnested: Container[str] = ()
) -> list[Entity]:
    """Accept each entity, in the order given, unless it conflicts with an accepted one.

    A discontinuous entity may share words with others in every mode, since that is its nature.

    unnested: The labels of which no entity may lie inside another.
    """
    entities = list(entities)
    n_words = max((entity.end for entity in entities), default=0)
    spans = None if overlap == "free" else (_Flat if overlap == "flat" else _Nested)(n_words)
    by_label = {x: _Unnested(n_words) for x in {e.label for e in entities} if x in unnested}
    accepted: dict[Entity, None] = {}
    rivals = _discontinuous_rivals(entities, overlap, unnested)
    for entity in entities:
        own = by_label.get(entity.label)
        if any(rival in accepted for rival in rivals.get(entity, ())):
            continue
        if entity.gaps:
            accepted[entity] = None
        elif not (own and own.nests(*entity[:2])) and (spans is None or spans.add(*entity[:2])):
            accepted[entity] = None
            if own:
                own.add(*entity[:2])
    return list(accepted)


def _discontinuous_rivals(
    entities: list[Entity], overlap: Overlap, unnested: Container[str]
) -> dict[Entity, list[Entity]]:
    rivals = defaultdict(list)
    for a, b in overlapping(entities) if any(entity.gaps for entity in entities) else ():
        is_relabelled = overlap != "free" and a.parts == b.parts
        is_inside = a.label == b.label and a.label in unnested and are_nested(a, b)
        if (a.gaps or b.gaps) and (is_relabelled or is_inside):
            rivals[a].append(b)
            rivals[b].append(a)
    return rivals


def count_conflicts(entities: Iterable[Entity], overlap: Overlap) -> int:
    """Count the gold entities that even a perfect model could not return in this mode."""
    distinct = sorted(set(entities), key=lambda entity: (entity.end - entity.start, entity))
    return len(distinct) - len(filter_overlap(distinct, overlap))


def outermost(entities: Iterable[Entity]) -> list[Entity]:
    """Keep the entities that a flat model learns: of those that overlap, the longest."""
    return filter_overlap(sorted(contiguous(entities), key=lambda e: (e.start - e.end, e)), "flat")


class _Flat:
    """Spans that share no word."""

    def __init__(self, n_words: int) -> None:
        self.taken = numpy.zeros(n_words, dtype=bool)

    def add(self, start: int, end: int) -> bool:
        if self.taken[start:end].any():
            return False
        self.taken[start:end] = True
        return True


class _Unnested:
    """Spans of which none holds another. They may cross."""

    def __init__(self, n_words: int) -> None:
        self.end_from: dict[int, int] = {}
        self.last_end_over = numpy.zeros(n_words, "int32")

    def nests(self, start: int, end: int) -> bool:
        holds = any(self.end_from.get(i, end + 1) <= end for i in range(start, end))
        return holds or self.last_end_over[start] >= end

    def add(self, start: int, end: int) -> None:
        self.end_from[start] = end
        self.last_end_over[start:end] = self.last_end_over[start:end].clip(min=end)


class _Nested:
    """Distinct spans that do not cross. A check costs the span's length, not the text's."""

    def __init__(self, n_words: int) -> None:
        self.spans: set[tuple[int, int]] = set()
        self.last_end_from = [0] * (n_words + 1)
        self.first_start_to = [n_words] * (n_words + 1)

    def add(self, start: int, end: int) -> bool:
        inside = slice(start + 1, end)
        if (
            (start, end) in self.spans
            or max(self.last_end_from[inside], default=end) > end
            or min(self.first_start_to[inside], default=start) < start
        ):
            return False
        self.spans.add((start, end))
        self.last_end_from[start] = max(self.last_end_from[start], end)
        self.first_start_to[end] = min(self.first_start_to[end], start)
        return True
