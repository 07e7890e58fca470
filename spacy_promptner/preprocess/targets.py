"""A batch's gold as the arrays that the losses of the default networks read."""

from collections.abc import Iterator
from math import ceil

import numpy
from numpy.typing import NDArray

from ..core.arrays import Gold, Mentions, Targets, Windows
from ..core.decoding import as_spans
from ..core.discontinuous import MAX_COVER, mark_gaps
from ..core.entities import Entity, Gaps
from ..core.windows import Ints
from .batch import Batch
from .collate import Shapes, padded

_MIN_NEAR_MISSES = 4
_LEAST_SPANS = 64  # of a window, in a fixed shape


def annotated_words(batch: Batch) -> Ints:
    """They are read as one text, so that even lone sentences teach where to stop."""
    is_annotated = numpy.array([gold is not None for gold in batch.gold])
    return is_annotated.repeat(numpy.diff(batch.words.bounds)).nonzero()[0]


def label_mask(batch: Batch, shapes: Shapes) -> NDArray[numpy.bool_] | None:
    mask = batch.word_label_mask
    return None if mask is None else padded(mask, shapes.n_words(batch.words))


def span_gold(batch: Batch, groups: tuple[Windows, ...], shapes: Shapes, with_gaps: bool) -> Gold:
    """Give all that a span finder learns, in the windows that were cut from `annotated_words`."""
    entities, mask = list(_entities(batch, soft=True)), label_mask(batch, shapes)
    tags = numpy.zeros((shapes.n_words(batch.words), 3, len(batch.labels)), "float32")
    for first, entity, label, p in entities:  # which words open, close and lie in an entity
        tags[first + entity.start, 0, label] += p
        tags[first + entity.end - 1, 1, label] += p
        for start, end in entity.parts:
            tags[first + start : first + end, 2, label] += p
    known = numpy.zeros_like(tags)
    known[annotated_words(batch)] = 1
    if mask is not None:
        known *= (tags > 0) | mask[:, None]
    if with_gaps:  # the order in which the prompts on one anchor take their entities
        entities.sort(key=lambda row: (row[3] < 0.5, _gaps_within(row[1])))
    firsts = numpy.array([first + entity.start for first, entity, _, _ in entities], "int64")
    kind = "float32" if batch.is_soft else "bool"

    def targets(windows: Windows) -> Targets:
        places, owned = windows.places, windows.owned[:, None]
        core_lasts = numpy.take_along_axis(places, owned - 1, 1)
        is_owned = (places[:, :1] <= firsts) & (firsts <= core_lasts) & (owned > 0)
        shape = len(places), shapes.size(max(is_owned.sum(1).max(), 1), _LEAST_SPANS)
        spans = numpy.zeros((*shape, 2), "int64")
        labels = numpy.zeros((*shape, len(batch.labels)), kind)
        in_gap = numpy.zeros((*shape, MAX_COVER), "bool") if with_gaps else None
        for row, n_owned in enumerate(windows.owned):
            slots: dict[tuple[int, int, Gaps], int] = {}
            own = is_owned[row].nonzero()[0]
            within = places[row, :n_owned].searchsorted(firsts[own])
            for i, start in zip(own.tolist(), within.tolist(), strict=True):
                _, entity, label, p = entities[i]
                last, gaps = start + entity.end - entity.start - 1, _gaps_within(entity)
                slot = slots.setdefault((start, last, gaps), len(slots))
                spans[row, slot], labels[row, slot, label] = (start, last), p
                if in_gap is not None:
                    in_gap[row, slot] = mark_gaps(gaps)
        return Targets(spans, labels, in_gap)

    weight = numpy.array([1 / max(sum(p for *_, p in entities), 1)], "float32")
    return Gold(tuple(map(targets, groups)), tags.clip(max=1), known, mask, weight)


def gold_mentions(
    batch: Batch, shapes: Shapes, near_misses: float, *, soft: bool
) -> Mentions | None:
    """Give what a classifier learns from, if there is anything.

    near_misses: How many of the likeliest wrong detections to add for each gold span.
    soft: Whether the classifier can learn from a teacher's probabilities.
    """
    chances: dict[tuple[int, int], dict[int, float]] = {}
    for first, entity, label, p in _entities(batch, soft=soft):
        chances.setdefault((first + entity.start, first + entity.end - 1), {})[label] = p
    if not (chances or near_misses):
        return None
    n_words, spans = shapes.n_words(batch.words), sorted(chances)
    size = shapes.size(len(spans), n_words // 4)
    labels = numpy.zeros((size, len(batch.labels)), "float32" if soft and batch.is_soft else "bool")
    for row, span in zip(labels, spans, strict=False):
        row[list(chances[span])] = list(chances[span].values())
    mentions = Mentions(padded(as_spans(spans), size), labels, numpy.arange(size) < len(spans))
    if not near_misses:
        return mentions
    count = max(ceil(near_misses * len(spans)), _MIN_NEAR_MISSES)
    docs = numpy.arange(len(batch.docs)).repeat(numpy.diff(batch.words.bounds))
    openings = numpy.arange(shapes.size(count, n_words)) < count
    return mentions._replace(docs=padded(docs, n_words), openings=openings)


def _entities(batch: Batch, *, soft: bool) -> Iterator[tuple[int, Entity, int, float]]:
    """Yield the words before each entity's Doc, the entity, its label's number and its chance."""
    for own, first in zip(batch.targets(soft=soft), batch.words.bounds.tolist(), strict=False):
        for entity, p in own.items():
            yield first, entity, batch.labels.index(entity.label), p


def _gaps_within(entity: Entity) -> Gaps:
    return tuple((start - entity.start, end - entity.start) for start, end in entity.gaps)
