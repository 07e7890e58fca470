"""Which pipelines can be exported, and swapping their encoders."""

from collections.abc import Iterator
from typing import Any

from spacy.language import Language

from ..models.encoders.onnx import ARCHITECTURE, OnnxShim
from ..models.encoders.transformer import EncoderShim
from ..pipeline.base import SpanPipe
from .graph import to_graph

_KIND = "@architectures"
_ENCODER = "spacy-promptner.Encoder.v1"
_EXPORTABLE = {
    f"spacy-promptner.{name}.v1"
    for name in ("Anchored", "Split", "NestedDetector", "PooledClassifier", "Encoder")
}
_MAX_GRAPH_BYTES = 2 * 10**9  # of one ONNX file


def check_exportable(nlp: Language, name: str) -> None:
    kinds = [block[_KIND] for block in _blocks(nlp.get_pipe_config(name)["model"])]
    if ARCHITECTURE in kinds:
        raise ValueError(f"'{name}' is exported already. Name the pipeline that was trained.")
    if others := [kind for kind in kinds if kind not in _EXPORTABLE]:
        raise ValueError(
            f"'{name}' cannot be exported, since it uses {others[0]}. Only a component that "
            "reads plain text with an encoder of its own can be: train the default preset."
        )
    for _, shim in _encoders(nlp, name):
        table = shim.module.transformer.get_input_embeddings().weight.numel()
        size = 3 * table + sum(weight.numel() for weight in shim.module.parameters())
        if size > _MAX_GRAPH_BYTES:
            raise ValueError(
                f"The encoder of '{name}' would take {size / 1e9:.1f} GB, and an ONNX graph "
                f"holds {_MAX_GRAPH_BYTES / 1e9:g}. Train with a smaller encoder."
            )


def quantise(nlp: Language, name: str) -> None:
    """Swap the encoders' weights and config. The pipeline is then fit for saving alone."""
    for node, shim in _encoders(nlp, name):
        exported = OnnxShim(shim.collator.batch_pieces)
        cfg = {"max_pieces": shim.collator.max_pieces, "width": shim.collator.width}
        exported.build({"tokenizer": shim.cfg["tokenizer"], **cfg}, to_graph(shim))
        node.shims[0] = exported
    for block in list(_blocks(nlp.get_pipe_config(name)["model"])):
        if block[_KIND] == _ENCODER:
            batch_pieces = block["batch_pieces"]
            block.clear()
            block.update({_KIND: ARCHITECTURE, "batch_pieces": batch_pieces})
    nlp.meta["requirements"] = [*nlp.meta.get("requirements", ()), "onnxruntime"]


def _blocks(block: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if _KIND in block:
        yield block
    for value in block.values():
        if isinstance(value, dict):
            yield from _blocks(value)


def _encoders(nlp: Language, name: str) -> list[tuple[Any, EncoderShim]]:
    pipe = nlp.get_pipe(name)
    assert isinstance(pipe, SpanPipe)
    shims = ((node, shim) for node in pipe.model.walk() for shim in node.shims)
    return [(node, shim) for node, shim in shims if isinstance(shim, EncoderShim)]
