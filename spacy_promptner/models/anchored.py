"""The default model of `promptner`."""

from collections.abc import Callable

from spacy.util import registry
from thinc.api import Model

from ..core.decoding import by_doc
from ..core.entities import locates_only
from ..nn.anchored import Anchored
from ..preprocess.batch import Batch
from .interface import Output, SpanModel, Task, learn_from, make_layer
from .shim import TorchShim
from .span_finder import find_spans, span_finder_attrs, start_span_finder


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
    return make_layer("promptner-anchored", _forward, _initialize, encoder, shim, **attrs)


def _initialize(model: Model, task: Task) -> None:
    start_span_finder(
        model, task, multilabel=task.multilabel, locates_only=locates_only(task.labels)
    )
    model.set_dim("nO", len(task.labels), force=True)


def _forward(model: Model, batch: Batch, is_train: bool) -> tuple[Output, Callable]:
    found, backprop = find_spans(model, batch, is_train, n_scores=len(batch.labels))
    if is_train:
        return learn_from(found.loss, backprop)
    candidates = found.candidates._replace(scores=found.candidates.scores * found.label_weights)
    return Output(by_doc(candidates, batch.words.bounds)), backprop
