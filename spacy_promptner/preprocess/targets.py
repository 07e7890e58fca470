"""A training batch as the span proposer learns from it."""

from collections.abc import Iterator, Sequence

import numpy
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..core.entities import Entity
from ..core.windows import Window
from ..models.interface import Batch
from ..nn.inputs import Gold, Words
from ..nn.word_tags import WordTags
from .span_windows import Places, Text, to_windows


class Lessons:
    """The annotated texts read as one document, so that even lone sentences teach where to stop.

    tags: The model's side task, if it has one.
    encoded: Each Doc's states for that task, where they are not those of its text.
    """

    def __init__(
        self, batch: Batch, texts: list[Text], tags: WordTags | None, encoded: Sequence[Tensor] = ()
    ) -> None:
        self.labels, self.tags = batch.labels, tags
        self.lengths = [
            0 if gold is None else len(text.states)
            for text, gold in zip(texts, batch.gold, strict=True)
        ]
        self.entities: list[Entity] = []
        starts: list[int] = []
        offset = 0
        for text, gold, length in zip(texts, batch.gold, self.lengths, strict=True):
            starts += [offset + start for start in text.starts if start < length]
            self.entities += [Entity(offset + s, offset + e, label) for s, e, label in gold or ()]
            offset += length
        self.text = Text(self._join([text.states for text in texts]), starts)
        self.encoded = self._join(encoded) if encoded else self.text.states
        self.unannotated = None
        if batch.unannotated is not None:
            by_word = batch.unannotated.repeat(self.lengths, 0)
            self.unannotated = torch.from_numpy(by_word).to(self.encoded.device)

    def windows(self, reach: int) -> Iterator[tuple[Places, Words, Gold]]:
        longest = max((entity.end - entity.start for entity in self.entities), default=0)
        for places, words in to_windows([self.text], max(reach, longest)):
            windows = [window for _, window in places]
            yield places, words, Gold(*self._spans(windows), *self._gaps(windows))

    def loss(self, losses: list[Tensor]) -> Tensor | None:
        """Add the side task's loss to those of the windows, and divide by the gold count."""
        if not losses:
            return None
        if self.tags is not None:
            entities = [(s, e - 1, self.labels.index(label)) for s, e, label in self.entities]
            losses = [*losses, self.tags.loss(self.encoded, entities, self.unannotated)]
        return torch.stack(losses).sum() / max(len(self.entities), 1)

    def _join(self, states: Sequence[Tensor]) -> Tensor:
        return torch.cat([part[:n] for part, n in zip(states, self.lengths, strict=True)])

    def _spans(self, windows: list[Window]) -> list[Tensor]:
        owned = [
            [e for e in self.entities if w.core_start <= e.start < w.core_end] for w in windows
        ]
        shape = (len(windows), max(1, *map(len, owned)))
        spans = numpy.zeros((*shape, 2), "int64")
        marks = numpy.zeros((*shape, len(self.labels)), "bool")
        for row, (window, entities) in enumerate(zip(windows, owned, strict=True)):
            slots: dict[tuple[int, int], int] = {}
            for start, end, label in entities:
                slot = slots.setdefault((start, end), len(slots))
                spans[row, slot] = start - window.start, end - 1 - window.start
                marks[row, slot, self.labels.index(label)] = True
        return [torch.from_numpy(array).to(self.encoded.device) for array in (spans, marks)]

    def _gaps(self, windows: list[Window]) -> list[Tensor]:
        """RETURNS: `Gold.unannotated` and `Gold.refuted`, if the batch has partial annotation.

        The proposer knows no types, so the tags of a span's two ends say which it would have.
        """
        if self.unannotated is None:
            return []
        unannotated = pad_sequence([self.unannotated[w.start : w.end] for w in windows], True)
        at_first = unannotated[:, : max(w.core_end - w.start for w in windows)]
        if self.tags is None:
            is_complete = ~at_first.any(-1, keepdim=True)
            return [unannotated, is_complete.float().expand(-1, -1, unannotated.shape[1])]
        types = [self.tags.edge_types(self.encoded[w.start : w.end]) for w in windows]
        first, last = pad_sequence(types, True).clamp(min=1e-12).unbind(2)
        first = first[:, : at_first.shape[1]]
        refuted = 1 - (first * at_first) @ last.mT / (first @ last.mT)
        # However small a push is, Adam makes it count once the other losses have vanished.
        return [unannotated, refuted.where(refuted > 0.5, 0.0)]
