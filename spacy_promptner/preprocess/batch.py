"""What a pipe gives its model."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy
from numpy.typing import NDArray
from spacy.tokens import Doc

from ..core.decoding import Spans
from ..core.entities import Entity
from .words import Words, read_words

Item = TypeVar("Item", bound=Sized)

_PREDICT_TOKENS = 20_000  # word states are held for about this many tokens at a time


@dataclass(frozen=True)
class Batch:
    """Docs to read. The offsets of `gold` and `given` count each Doc's own words.

    gold: In training, each Doc's entities. A Doc with None teaches nothing.
    given: Each Doc's spans, for a model that can type them as they are.
    label_mask (docs, labels): True where the gold is complete. None if it is everywhere.
    """

    docs: list[Doc]
    labels: Sequence[str]
    gold: Sequence[list[Entity] | None] = ()
    given: Sequence[Spans] | None = None
    label_mask: NDArray[numpy.bool_] | None = None

    @cached_property
    def words(self) -> Words:
        return read_words(*self.docs)

    @property
    def full_label_mask(self) -> NDArray[numpy.bool_]:
        shape = len(self.docs), len(self.labels)
        return numpy.ones(shape, "bool") if self.label_mask is None else self.label_mask

    def joined(self, spans: Sequence[Spans]) -> Spans:
        """Number each Doc's spans through all the words."""
        pairs = zip(spans, self.words.bounds, strict=False)
        return numpy.concatenate([own + first for own, first in pairs])


def by_tokens(texts: Iterable[Item]) -> Iterator[list[Item]]:
    """Group Docs or examples, in order, into as many as a model should predict at once."""
    batch: list[Item] = []
    size = 0
    for text in texts:
        if batch and size + len(text) > _PREDICT_TOKENS:
            yield batch
            batch, size = [], 0
        batch.append(text)
        size += len(text)
    if batch:
        yield batch
