"""A batch's gold as the arrays that the losses of the default networks read."""

from collections.abc import Iterator
from math import ceil

import numpy
from numpy.typing import NDArray

from ..core.decoding import Candidates, Spans, as_spans
from .batch import Batch
from .span_windows import WindowBatch, batch_windows

_MIN_NEAR_MISSES = 4

Mask = NDArray[numpy.bool_]


class SpanTargets:
    """The annotated Docs read as one text, so that even lone sentences teach where to stop.

    places (words): Where each of its words is among the batch's.
    entities (entities, 3): The first word, the last word and the label of each, in that text.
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
            for start, end, label in own
        ]
        self.entities = numpy.array(entities, "int64").reshape(-1, 3)
        mask = batch.word_label_mask
        self.label_mask = None if mask is None else mask[self.places]

    def word_tags(self) -> NDArray[numpy.float32]:
        """Mark which (words, roles, labels) open, close and lie in an entity."""
        tags = numpy.zeros((len(self.places), 3, self._n_labels), "float32")
        for (first, last, label), p in zip(self.entities.tolist(), self.probabilities, strict=True):
            for role, words in enumerate((first, last, slice(first, last + 1))):
                tags[words, role, label] += p
        return tags.clip(max=1)

    def collate(self, reach: int) -> Iterator[tuple[WindowBatch, Spans, Mask, Mask | None]]:
        """Yield batches of windows, each with the first three fields of its `Targets`."""
        firsts, lasts, _ = self.entities.T
        reach = max(reach, int((lasts + 1 - firsts).max(initial=0)))
        for batch in batch_windows(self._words, [self.places], reach):
            owned = [(w.core_start <= firsts) & (firsts < w.core_end) for w in batch.windows]
            shape = len(owned), max(1, *(int(row.sum()) for row in owned))
            spans = numpy.zeros((*shape, 2), "int64")
            labels = numpy.zeros((*shape, self._n_labels), self._kind)
            for row, window in enumerate(batch.windows):
                slots: dict[tuple[int, int], int] = {}
                own = self.entities[owned[row]].tolist(), self.probabilities[owned[row]]
                for (first, last, label), p in zip(*own, strict=True):
                    slot = slots.setdefault((first, last), len(slots))
                    spans[row, slot] = first - window.start, last - window.start
                    labels[row, slot, label] = p
            in_text = self.places.searchsorted(batch.places)
            yield (
                batch,
                spans,
                labels,
                None if self.label_mask is None else self.label_mask[in_text],
            )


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
    for own, first in zip(batch.targets(soft=soft), batch.words.bounds, strict=False):
        for (start, end, label), p in own.items():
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
