"""A batch's gold as the arrays that the losses of the default networks read."""

from collections.abc import Iterator
from math import ceil

import numpy
from numpy.typing import NDArray

from ..core.decoding import Candidates, Spans, as_spans
from ..core.discontinuous import MAX_COVER, mark_gaps
from ..core.entities import Gaps, parts_between
from .batch import Batch
from .span_windows import WindowBatch, batch_windows

_MIN_NEAR_MISSES = 4

Mask = NDArray[numpy.bool_]


class SpanTargets:
    """The annotated Docs read as one text, so that even lone sentences teach where to stop.

    places (words): Where each of its words is among the batch's.
    entities (entities, 3): The first word, the last word and the label of each, in that text.
    gaps: Those of each entity, counted from its first word.
    probabilities (entities): Below 1 where a teacher is not sure. Its labels are then floats.
    label_mask (words, labels): True where the gold is complete. None if it is everywhere.
    """

    def __init__(self, batch: Batch) -> None:
        self._words, self._n_labels = batch.words, len(batch.labels)
        lengths = numpy.diff(batch.words.bounds)
        is_annotated = numpy.array([gold is not None for gold in batch.gold])
        self.places = is_annotated.repeat(lengths).nonzero()[0]
        lengths *= is_annotated
        targets, self._kind = batch.targets(), "float32" if batch.is_soft else "bool"
        self.probabilities = numpy.array([p for own in targets for p in own.values()], "float32")
        entities = [
            (first + start, first + end - 1, batch.labels.index(label))
            for own, first in zip(targets, lengths.cumsum() - lengths, strict=True)
            for start, end, label, _ in own
        ]
        self.gaps = [
            tuple((a - x.start, b - x.start) for a, b in x.gaps) for own in targets for x in own
        ]
        self.entities = numpy.array(entities, "int64").reshape(-1, 3)
        mask = batch.word_label_mask
        self.label_mask = None if mask is None else mask[self.places]

    def word_tags(self) -> NDArray[numpy.float32]:
        """Mark which (words, roles, labels) open, close and lie in an entity."""
        tags = numpy.zeros((len(self.places), 3, self._n_labels), "float32")
        rows = zip(self.entities.tolist(), self.gaps, self.probabilities, strict=True)
        for (first, last, label), gaps, p in rows:
            tags[[first, last], [0, 1], label] += p
            for start, end in parts_between(0, last + 1 - first, gaps):
                tags[first + start : first + end, 2, label] += p
        return tags.clip(max=1)

    def collate(
        self, reach: int, *, with_gaps: bool = False, scale: float = 1.0
    ) -> Iterator[tuple[WindowBatch, Spans, Mask, Mask | None, Mask | None]]:
        """Yield batches of windows, each with its `Targets`, but for their negative weights."""
        firsts, lasts, _ = self.entities.T
        reach = max(reach, int((lasts + 1 - firsts).max(initial=0)))
        for batch in batch_windows(self._words, [self.places], reach, scale):
            owned = [(w.core_start <= firsts) & (firsts < w.core_end) for w in batch.windows]
            shape = len(owned), max(1, *(int(row.sum()) for row in owned))
            spans = numpy.zeros((*shape, 2), "int64")
            labels = numpy.zeros((*shape, self._n_labels), self._kind)
            in_gap = numpy.zeros((*shape, MAX_COVER), "bool") if with_gaps else None
            for row, window in enumerate(batch.windows):
                slots: dict[tuple[int, int, Gaps], int] = {}
                own = owned[row].nonzero()[0].tolist()
                if with_gaps:  # the order in which the prompts on one anchor take their entities
                    own.sort(key=lambda i: (self.probabilities[i] < 0.5, self.gaps[i]))
                for i in own:
                    first, last, label = self.entities[i].tolist()
                    slot = slots.setdefault((first, last, self.gaps[i]), len(slots))
                    spans[row, slot] = first - window.start, last - window.start
                    labels[row, slot, label] = self.probabilities[i]
                    if in_gap is not None:
                        in_gap[row, slot] = mark_gaps(self.gaps[i])
            in_text = self.places.searchsorted(batch.places)
            mask = None if self.label_mask is None else self.label_mask[in_text]
            yield batch, spans, labels, mask, in_gap


def mention_targets(
    batch: Batch, detected: Candidates | None, near_misses: float, *, soft: bool
) -> tuple[Spans, Mask, Mask]:
    """Pick the mentions that a classifier trains on: the gold, and the likeliest wrong detections.

    near_misses: How many of those to take for each gold span.
    soft: Whether the classifier can learn from a teacher's probabilities.
    RETURNS: The spans, through all the words; their (mentions, labels) labels and label mask.
    """
    bounds = numpy.array(batch.words.bounds)
    mentions: dict[tuple[int, int], dict[int, float]] = {}
    for own, first in zip(batch.targets(soft=soft), batch.words.bounds.tolist(), strict=False):
        for (start, end, label, _), p in own.items():
            mentions.setdefault((first + start, first + end), {})[batch.labels.index(label)] = p
    if detected is not None and near_misses:
        scored = zip(detected.scores[:, 0].tolist(), detected.spans.tolist(), strict=True)
        wrong = sorted(
            (-p, start, end) for p, (start, end) in scored if (start, end) not in mentions
        )
        count = max(ceil(near_misses * len(mentions)), _MIN_NEAR_MISSES)
        mentions |= {(start, end): {} for _, start, end in wrong[:count]}
    spans = as_spans(mentions)
    kind = "float32" if soft and batch.is_soft else "bool"
    labels = numpy.zeros((len(spans), len(batch.labels)), kind)
    for row, chances in zip(labels, mentions.values(), strict=True):
        row[list(chances)] = list(chances.values())
    docs = bounds.searchsorted(spans[:, 0], "right") - 1
    order = docs.argsort(kind="stable")
    spans, mask = spans[order], batch.word_label_mask
    known = numpy.ones(labels.shape, "bool") if mask is None else mask[spans[:, 0]]
    return spans, labels[order], known
