"""The default classifier of `splitner`, and the head that the other classifiers share with it."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, cast

import numpy
from spacy.util import registry
from thinc.api import Model

from ..nn.classifier import Classifier, pool, pooled_width
from . import loop
from .encoders.states import word_states
from .interface import Array, ClassifierModel, Mentions, Task, check_least, make_layer, no_backprop
from .shim import TorchShim
from .warm_start import build_head, start_encoder


@registry.architectures("spacy-promptner.PooledClassifier.v1")
def build_pooled_classifier_v1(
    encoder: Model | None = None,
    width: int = 256,
    near_misses: float = 3.0,
    rate_scale: float = 5.0,
) -> ClassifierModel:
    """Type a span from its words' states: the detector's, unless it has an encoder."""
    check_least("classifier", 1, width=width)
    check_least("classifier", 0, near_misses=near_misses)
    settings = {"width": width, "near_misses": near_misses}
    return build_classifier("pooled", _forward, _initialize, encoder, rate_scale, **settings)


def build_classifier(
    kind: str,
    forward: Callable,
    init: Callable,
    encoder: Model | None,
    rate_scale: float,
    **settings: Any,
) -> ClassifierModel:
    """Store a classifier. `nI` is the width of a detector's states, and is unset without one."""
    shim = TorchShim(Classifier, rate_scale=rate_scale)
    attrs = {"stage": "classifier", "settings": SimpleNamespace(**settings)}
    return make_layer(f"splitner-{kind}-classifier", forward, init, encoder, shim, **attrs)


def start_classifier(
    model: Model, task: Task, input_width: int, width: int, activation: str = "gelu"
) -> Classifier:
    shim = cast(TorchShim, model.shims[0])
    sizes = {
        "input_width": input_width,
        "width": width,
        "n_labels": len(task.labels),
        "activation": activation,
        "rejects": bool(model.attrs["settings"].near_misses and model.has_dim("nI")),
        "multilabel": task.multilabel,
    }
    build_head(shim, sizes, task)
    return shim.module


def type_vectors(model: Model, vectors: Array | None, mentions: Mentions, is_train: bool) -> Any:
    """Give a classifier's output, from a vector for each mention if there is any."""
    shim = cast(TorchShim, model.shims[0]).part(mentions.part)
    if vectors is None:
        return 0.0 if is_train else numpy.zeros((0, shim.cfg["n_labels"]), "float32")
    with shim.running(is_train=is_train, dropout=model.attrs["dropout_rate"]):
        if is_train:
            return shim.run("loss", vectors, mentions.labels, mentions.label_mask)
        return shim.numpy(shim.run("predict", vectors))


def _initialize(model: Model, task: Task) -> None:
    if not (model.layers or model.has_dim("nI")):
        raise ValueError(
            "The pooled classifier reads the detector's word states, and the model has no "
            "detector. Give the classifier an encoder section, with an encoder or a listener."
        )
    width = start_encoder(model.layers[0], task) if model.layers else model.get_dim("nI")
    start_classifier(model, task, pooled_width(width), model.attrs["settings"].width)


def _forward(model: Model, mentions: Mentions, is_train: bool) -> tuple[Any, Callable]:
    shim = cast(TorchShim, model.shims[0]).part(mentions.part)
    states, spans = mentions.states, mentions.spans
    backprop: Callable = no_backprop
    if model.layers:
        encoder = model.layers[0]
        states, backprop = word_states(encoder, mentions.docs, mentions.words, is_train, shim)
    if is_train:
        vectors = pool(states, shim.tensor(spans)) if len(spans) else None
        return type_vectors(model, vectors, mentions, is_train), backprop
    with shim.running(is_train=False, dropout=0.0):
        return loop.classify(shim, states, spans, shim.cfg["n_labels"]), backprop
