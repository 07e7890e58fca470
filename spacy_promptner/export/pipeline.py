"""Which pipelines can be exported, and putting graphs in the place of their torch modules."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

from spacy.language import Language
from spacy.training import Example
from thinc.api import Model

from ..models.encoders.onnx import OnnxEncoderShim
from ..models.encoders.transformer import EncoderShim
from ..models.exported import OnnxHeadShim
from ..models.graph import Graph, is_exported
from ..models.interface import shims_of
from ..pipeline.base import SpanPipe
from .quantising import MeasuredGraph, float_weights
from .tracing import MAX_GRAPH_BYTES, graph_bytes, trace_encoder, trace_head

_KIND = "@architectures"
# Each architecture's stand-in, and the settings that it still has
_EXPORTED = {
    f"spacy-promptner.{name}.v1": (f"spacy-promptner.{exported}.v1", settings)
    for name, exported, *settings in [
        ("Anchored", "OnnxAnchored", "encoder"),
        ("Split", "Split", "detector", "classifier"),
        ("NestedDetector", "OnnxDetector", "encoder", "floor"),
        ("PooledClassifier", "OnnxClassifier", "encoder"),
        ("Encoder", "OnnxEncoder", "batch_pieces"),
    ]
}
_BATCH_PIECES = 512  # the arrays of a larger call outgrow a core's cache
_MEASURED_WORDS = 8_000


def check_exportable(nlp: Language, name: str) -> None:
    model = _model(nlp, name)
    if is_exported(model):
        raise ValueError(f"'{name}' is exported already. Name the pipeline that was trained.")
    kinds = [block[_KIND] for block in _blocks(nlp.get_pipe_config(name)["model"])]
    if others := [kind for kind in kinds if kind not in _EXPORTED]:
        raise ValueError(
            f"'{name}' cannot be exported, since it uses {others[0]}. Only a component that "
            "reads plain text with an encoder of its own can be: train the default preset."
        )
    for shim in (shim for shim in shims_of(model) if isinstance(shim, EncoderShim)):
        if (size := graph_bytes(shim, halved=True)) > MAX_GRAPH_BYTES:
            raise ValueError(
                f"The encoder of '{name}' would take {size / 1e9:.1f} GB, and an ONNX graph "
                f"holds {MAX_GRAPH_BYTES / 1e9:g}. Distil it into a smaller one first."
            )


def to_graphs(nlp: Language, name: str) -> None:
    """Swap the modules and the config, in float32. The pipeline is then fit for saving alone."""
    # An encoder comes first, since it may be refused.
    for node in sorted(_model(nlp, name).walk(), key=lambda x: not x.attrs.get("reads_words")):
        node.shims[:] = map(_exported, node.shims)
    for block in list(_blocks(nlp.get_pipe_config(name)["model"])):
        kind, settings = _EXPORTED[block[_KIND]]
        kept = {setting: block[setting] for setting in settings if setting in block}
        if "batch_pieces" in kept:
            kept["batch_pieces"] = _BATCH_PIECES
        block.clear()
        block.update({_KIND: kind, **kept})


def quantise(nlp: Language, name: str, examples: Sequence[Example]) -> bool:
    """Turn a loaded export from float32 to int8, by its activations on some of the examples.

    RETURNS: Whether most of each encoder's weights are now in int8. Only plain products can be.
    """
    model, every = _model(nlp, name), 1 + sum(map(len, examples)) // _MEASURED_WORDS
    encoders = [shim for shim in shims_of(model) if isinstance(shim, OnnxEncoderShim)]
    before = [float_weights(shim.graph) for shim in encoders]
    _swap_graphs(model, lambda graph: MeasuredGraph(graph.data))
    for _ in nlp.pipe(example.predicted.copy() for example in examples[::every]):
        pass
    _swap_graphs(model, MeasuredGraph.quantised)
    return all(float_weights(x.graph) <= n / 2 for x, n in zip(encoders, before, strict=True))


def _exported(shim: Any) -> Any:
    if isinstance(shim, EncoderShim):
        collator, encoder = shim.collator, OnnxEncoderShim(_BATCH_PIECES)
        bare = collator.tokenizer.bare()
        cfg = {"bare": bare} if bare else {"tokenizer": shim.cfg["tokenizer"]}
        cfg |= {"max_pieces": collator.max_pieces, "width": collator.width}
        encoder.build(cfg, trace_encoder(shim))
        return encoder
    head, parts = OnnxHeadShim(), range(1 + len(shim.cfg.get("branches", ())))
    traced = (trace_head(shim.part(number)).items() for number in parts)
    head.cfg, head.graphs = shim.cfg, [{name: Graph(x) for name, x in own} for own in traced]
    return head


def _swap_graphs(model: Model, swap: Callable[[Any], Graph]) -> None:
    for shim in shims_of(model):
        if isinstance(shim, OnnxEncoderShim):
            shim.graph = swap(shim.graph)
        else:
            shim.graphs = [{name: swap(x) for name, x in part.items()} for part in shim.graphs]


def _blocks(block: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if _KIND in block:
        yield block
    for value in block.values():
        if isinstance(value, dict):
            yield from _blocks(value)


def _model(nlp: Language, name: str) -> Model:
    return cast(SpanPipe, nlp.get_pipe(name)).model
