"""The default models as `export` writes them: the same layers, with graphs for torch modules."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from types import SimpleNamespace
from typing import Any, Self, cast

import srsly
from numpy.typing import NDArray
from spacy.util import registry
from thinc.api import Model

from . import loop
from .branches import run_parts
from .graph import Graph, GraphShim, Key, refuse_training
from .interface import ClassifierModel, DetectorModel, Mentions, SpanModel, make_layer, no_backprop
from .span_finder import detect_spans, typed_spans

Graphs = dict[str, Graph]


@registry.architectures("spacy-promptner.OnnxAnchored.v1")
def build_onnx_anchored_v1(encoder: Model) -> SpanModel:
    forward = partial(run_parts, refuse_training, typed_spans)
    return make_layer("promptner-onnx-anchored", forward, refuse_training, encoder, OnnxHeadShim())


@registry.architectures("spacy-promptner.OnnxDetector.v1")
def build_onnx_detector_v1(encoder: Model, floor: float = 0.05) -> DetectorModel:
    attrs = {"stage": "detector", "flat": False, "settings": SimpleNamespace(floor=floor)}
    parts = encoder, OnnxHeadShim()
    return make_layer("splitner-onnx-detector", detect_spans, refuse_training, *parts, **attrs)


@registry.architectures("spacy-promptner.OnnxClassifier.v1")
def build_onnx_classifier_v1(encoder: Model | None = None) -> ClassifierModel:
    parts = encoder, OnnxHeadShim()
    name = "splitner-onnx-classifier"
    return make_layer(name, _classify, refuse_training, *parts, stage="classifier")


class OnnxHeadShim(GraphShim):
    """The layers after the encoder. It predicts by the methods that `TorchShim` has.

    graphs: For the trunk and then each branch, the graph of each entry point.
    """

    graphs: Sequence[Graphs] = ()
    stretch_words, scale = 1_500, 1.0

    def part(self, number: int) -> "OnnxHeadShim":
        if not number:
            return self
        shim = OnnxHeadShim()
        shim.cfg, shim.graphs = self.cfg["branches"][number - 1], self.graphs[number:]
        return shim

    def running(self, *, is_train: bool, dropout: float) -> AbstractContextManager[None]:
        if is_train:
            refuse_training()
        return nullcontext()

    def run_each(
        self, entry_point: str, calls: Iterable[tuple[Key, Sequence[NDArray]]]
    ) -> Iterator[tuple[Key, Any]]:
        feeds = ((key, head_feed(inputs)) for key, inputs in calls)
        for key, outputs in self.graphs[0][entry_point].run_each(feeds):
            yield key, outputs if len(outputs) > 1 else outputs[0]

    def take(self, rows: NDArray, index: NDArray) -> NDArray:
        return rows[index]

    def tensor(self, array: NDArray) -> NDArray:
        return array

    numpy = tensor

    def to_bytes(self) -> bytes:
        graphs = [{name: graph.data for name, graph in part.items()} for part in self.graphs]
        return srsly.msgpack_dumps({"cfg": self.cfg, "graphs": graphs})

    def from_bytes(self, data: bytes) -> Self:
        saved = srsly.msgpack_loads(data)
        self.cfg = saved["cfg"]
        self.graphs = [{name: Graph(x) for name, x in part.items()} for part in saved["graphs"]]
        return self


def head_feed(inputs: Sequence[Any]) -> dict[str, Any]:
    """Name an entry point's inputs as its graph does."""
    return {f"input{i}": array for i, array in enumerate(inputs)}


def _classify(model: Model, mentions: Mentions, is_train: bool) -> tuple[NDArray, Callable]:
    shim = cast(OnnxHeadShim, model.shims[0]).part(mentions.part)
    with shim.running(is_train=is_train, dropout=0.0):
        states = model.layers[0].predict(mentions.words) if model.layers else mentions.states
        return loop.classify(shim, states, mentions.spans, shim.cfg["n_labels"]), no_backprop
