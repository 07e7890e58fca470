"""What passes between a pipe and its model. Offsets count the words of `words.get_words`."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from typing import NamedTuple, TypeVar

import numpy
from numpy.typing import NDArray
from spacy.tokens import Doc
from thinc.api import Model

from ..core.decoding import Candidates
from ..core.entities import Entity

Item = TypeVar("Item", bound=Sized)

_PREDICT_TOKENS = 20_000  # word states are held for about this many tokens at a time


class Task(NamedTuple):
    """What initialisation learns from the data and the pipe's settings.

    gold: Goes through the annotated Docs, for a model that needs to know more.
    source_labels: If the model holds the weights of a trained one, the labels of that one.
    kept: Those of them that the data is not annotated for.
    """

    labels: Sequence[str]
    multilabel: bool
    longest_entity: int
    gold: Callable[[], Iterable[tuple[Doc, list[Entity]]]]
    source_labels: Sequence[str] | None = None
    kept: Sequence[str] = ()

    @property
    def inherits(self) -> bool:
        return self.source_labels is not None


class Batch(NamedTuple):
    """Docs to read, with their gold in training. A Doc whose gold is None teaches nothing.

    given: Each Doc's (spans, 2) starts and ends, for a model that can type them as they are.
    unannotated (docs, labels): True where a Doc may have entities of a label beyond its gold.
    """

    docs: list[Doc]
    labels: Sequence[str]
    gold: Sequence[list[Entity] | None] = ()
    given: Sequence[NDArray[numpy.int64]] | None = None
    unannotated: NDArray[numpy.bool_] | None = None

    def each_gold(self) -> Sequence[list[Entity] | None]:
        """The gold, or in prediction no entities for every Doc."""
        return self.gold or [[] for _ in self.docs]

    def each_unannotated(self) -> NDArray[numpy.bool_]:
        if self.unannotated is None:
            return numpy.zeros((len(self.docs), len(self.labels)), "bool")
        return self.unannotated


class Output(NamedTuple):
    """Candidates for each Doc in prediction; a loss in training.

    The loss is computed inside the model, because matching and the choice of negatives
    need the gold. The backprop callback takes the loss's weight.
    """

    candidates: Sequence[Candidates] = ()
    loss: float = 0.0


SpanModel = Model[Batch, Output]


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
