"""The default model of `promptner`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from spacy.util import registry
from thinc.api import Model

from ..core.discontinuous import MAX_SHARING
from ..core.entities import locates_only
from ..nn.anchored import Anchored
from ..preprocess.batch import Batch
from .branches import initialize_parts, run_parts
from .interface import SpanModel, Task, make_layer
from .shim import TorchShim
from .span_finder import find_spans, span_finder_attrs, start_span_finder, typed_spans


@registry.architectures("spacy-promptner.Anchored.v1")
def build_anchored_v1(
    encoder: Model,
    width: int = 128,
    layers: int = 1,
    lstm: bool = True,
    rate_scale: float = 5.0,
    tagging: float = 1.0,
    characters: bool = True,
) -> SpanModel:
    """Build a model of anchored prompts. docs/reference.md explains each setting."""
    if width < 4 or width % 4:
        raise ValueError(f"The model's width is {width}. Set a multiple of 4, such as 128.")
    attrs = span_finder_attrs(
        width=width, layers=layers, lstm=lstm, characters=characters, tagging=tagging
    )
    shim = TorchShim(Anchored, rate_scale=rate_scale)
    forward, init = partial(run_parts, _loss, typed_spans), partial(initialize_parts, _initialize)
    return make_layer("promptner-anchored", forward, init, encoder, shim, **attrs)


def _initialize(model: Model, task: Task) -> None:
    inherited = model.shims[0].cfg.get("n_sharing", 0) if task.inherits else 0
    sizes = {"n_sharing": n} if (n := min(max(task.n_sharing, inherited), MAX_SHARING)) else {}
    start_span_finder(
        model, task, multilabel=task.multilabel, locates_only=locates_only(task.labels), **sizes
    )
    model.set_dim("nO", len(task.labels), force=True)


def _loss(model: Model, batch: Batch) -> tuple[Any, list[Callable]]:
    found, backprop = find_spans(model, batch, True, n_scores=len(batch.labels))
    return found.loss, [backprop]
