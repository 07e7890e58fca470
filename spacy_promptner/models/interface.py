"""What passes between a pipe and its model, and between a model's stages. No torch is imported.

A model in training builds one autograd graph, whatever thinc layers it is stored in. The backprop
callback of an inner layer only passes on what has reached a listener.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray
from spacy.tokens import Doc
from thinc.api import Model, Shim

from ..core.decoding import Candidates, Spans
from ..core.entities import Entity
from ..preprocess.batch import Batch
from ..preprocess.words import Words

Array = Any
"""A runner's own kind: a tensor for PyTorch, and a NumPy array for ONNX Runtime."""


class NoTransformerError(ValueError):
    pass


class Task(NamedTuple):
    """What initialisation learns from the data and the pipe's settings.

    gold: Goes through the annotated Docs and their contiguous entities, for more detail.
    source_labels: If the model holds the weights of a trained one, the labels of that one.
    kept: Those of them that the data is not annotated for.
    n_sharing: The most entities on the covering span of a discontinuous one; 0 if there is none.
    """

    labels: Sequence[str]
    multilabel: bool
    longest_entity: int
    gold: Callable[[], Iterable[tuple[Doc, list[Entity]]]]
    source_labels: Sequence[str] | None = None
    kept: Sequence[str] = ()
    n_sharing: int = 0

    @property
    def inherits(self) -> bool:
        return self.source_labels is not None


class Output(NamedTuple):
    """In prediction, candidates that are numbered through the batch's words; in training, a loss.

    The loss is computed inside the model, because matching and the choice of negatives
    need the gold.
    """

    candidates: Candidates | None = None
    loss: float = 0.0


class Detection(NamedTuple):
    """Scored spans and (words, width) states, numbered through all the words of a batch.

    loss: In training, a tensor unless there is nothing to learn.
    label_weights (spans, labels): In prediction, any factors for the spans' final scores.
    """

    candidates: Candidates
    states: Array
    loss: Any = 0.0
    label_weights: NDArray[numpy.float32] | float = 1.0


class Mentions(NamedTuple):
    """The spans to type, numbered through all the words, and any detector's states.

    labels (mentions, labels): In training, True on each right label.
    label_mask (mentions, labels): False on labels that may be right although the gold lacks them.
    part: That of the `Batch`.
    """

    docs: list[Doc]
    words: Words
    spans: Spans
    states: Array = None
    labels: NDArray[numpy.bool_] | None = None
    label_mask: NDArray[numpy.bool_] | None = None
    part: int = 0


SpanModel = Model[Batch, Output]
DetectorModel = Model[Batch, Detection]
ClassifierModel = Model[Mentions, Any]
"""It gives (mentions, labels) probabilities in prediction, and a loss in training."""


def make_layer(
    name: str, forward: Callable, init: Callable, *parts: Model | Shim | None, **attrs: Any
) -> Model:
    """Make the thinc layer that stores some inner layers and shims, which keep their order.

    init: Takes the layer and the `Task`.
    attrs: Saved with the weights, but for an object such as a namespace, which the config keeps.
    """
    model: Model = Model(
        name,
        forward,
        init=partial(_initialize, init),
        layers=[part for part in parts if isinstance(part, Model)],
        shims=[part for part in parts if isinstance(part, Shim)],
        dims={"nO": None, "nI": None},
        attrs={"dropout_rate": 0.0, **attrs},
    )
    if any(hasattr(shim, "updater") for shim in shims_of(model)):
        from .shim import share_updater

        share_updater(model)
    return model


def _initialize(init: Callable, model: Model, X: Any = None, Y: Task | None = None) -> None:
    init(model, Y)


def shims_of(model: Model) -> list[Any]:
    return [shim for node in model.walk() for shim in node.shims]


def part_labels(model: Model, labels: Sequence[str]) -> list[list[str]]:
    """List the outputs of the model's trunk, and of each branch, given the pipe's labels."""
    for shim in shims_of(model):
        if branches := shim.cfg.get("branches"):
            return [list(cfg["labels"]) for cfg in (shim.cfg, *branches)]
    return [list(labels)]


def owned_labels(model: Model, labels: Sequence[str]) -> list[list[str]]:
    """Share the pipe's labels out among those parts. The latest that has a label answers for it."""
    parts = part_labels(model, labels)
    owners = {label: i for i, own in enumerate(parts) for label in own}
    return [[label for label in labels if owners[label] == i] for i in range(len(parts))]


def finds_parts(model: Model) -> list[bool]:
    """Say whether the model's trunk, and each branch, finds discontinuous entities."""
    cfg = model.shims[0].cfg if model.shims else {}
    return [bool(own.get("n_sharing")) for own in (cfg, *cfg.get("branches", ()))]


def no_backprop(_: Any) -> list[Doc]:
    return []


def updater_of(model: Model) -> Any:
    return next((shim.updater for shim in shims_of(model) if hasattr(shim, "updater")), None)


def learn_from(model: Model, loss: Any, *listeners: Callable) -> tuple[Output, Callable]:
    """End a model's forward pass in training, given its inner layers' callbacks."""

    def backprop(_: Any) -> list[Doc]:
        for pass_on in listeners:
            pass_on(None)
        return []

    return Output(loss=updater_of(model).backward(loss)), backprop


def check_least(part: str, least: int, **settings: float | None) -> None:
    for name, value in settings.items():
        if value is not None and value < least:
            raise ValueError(f"The {part} has {name} = {value}. Set at least {least}.")
