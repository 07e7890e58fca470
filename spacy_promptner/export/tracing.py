"""A network's entry points as ONNX graphs in float32, with every size left free."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy
import spacy
import torch
from torch import Tensor, nn

from ..models.encoders.onnx import INPUTS
from ..models.encoders.transformer import EncoderShim
from ..models.exported import head_feed
from ..models.shim import TorchShim
from ..nn.classifier import Classifier, pooled_width
from ..nn.encoder import PieceBatch
from ..preprocess.span_windows import WINDOW_WORDS, doc_windows
from ..preprocess.surface import spell
from ..preprocess.words import read_words

MAX_GRAPH_BYTES = 2 * 10**9  # of one ONNX file
# Tracing takes a size of 1 for a constant, and a mask without padding for no mask.
_TEXTS = [
    "The first text has eight words in all.",
    "Two more. They differ, 12 times over!",
    "An end",
]


class _Call(nn.Module):
    def __init__(self, network: Any, entry_point: str) -> None:
        super().__init__()
        self.network, self.entry_point = network, entry_point

    def forward(self, *inputs: Tensor) -> Any:
        if self.entry_point == "read":
            ids, mask, cases = inputs
            return next(self.network.read([PieceBatch(ids, mask, cases, mask)]))
        return getattr(self.network, self.entry_point)(*inputs)


def graph_bytes(shim: EncoderShim, *, halved: bool = False) -> int:
    """halved: With the vocabulary's table in float16, as it is if the graph would not fit."""
    table = shim.module.transformer.get_input_embeddings().weight
    return int(4 * sum(x.numel() for x in shim.module.parameters()) - 2 * halved * table.numel())


def trace_encoder(shim: EncoderShim) -> bytes:
    """The graph gives the pieces' states. ONNX Runtime is slow to pool them."""
    # torch's own attention is traced with checks for NaN, which are a tenth of the graph's time.
    shim.module.transformer.set_attn_implementation("eager")
    if graph_bytes(shim) > MAX_GRAPH_BYTES:
        table = shim.module.transformer.get_input_embeddings().half()
        table.register_forward_hook(lambda _table, _ids, rows: rows.float())
    mask = (numpy.arange(7) < [[7], [5], [4]]).astype("int64")
    inputs = mask * shim.collator.tokenizer.mask, mask, 0 * mask
    return _trace(shim.module, "read", inputs, INPUTS)


def trace_head(shim: TorchShim) -> dict[str, bytes]:
    """Trace the layers after the encoder."""
    words = read_words(*map(spacy.blank("xx"), _TEXTS))
    width, n_words = shim.cfg["input_width"], len(words.texts)
    inputs: dict[str, Sequence[Any]]
    if isinstance(shim.module, Classifier):
        states = torch.zeros(n_words, (width - pooled_width(0)) // 4)
        inputs = {"classify": [states, [[0, 1], [2, 5], [3, 4]]]}
    else:
        states, (windows,) = torch.zeros(n_words, width), doc_windows(words, WINDOW_WORDS)
        spellings = spell(words.texts, numpy.diff([*words.starts, n_words]).tolist())
        inputs = {
            "word_features": [states, words.gaps, *spellings],
            "score_windows": [states[windows.places], *windows.inputs],
        }
    return {
        name: _trace(shim.module, name, own, list(head_feed(own))) for name, own in inputs.items()
    }


def _trace(network: Any, entry_point: str, inputs: Sequence[Any], names: Sequence[str]) -> bytes:
    tensors = tuple(map(torch.as_tensor, inputs))
    with _quietly():
        program = torch.onnx.export(
            _Call(network, entry_point).eval(),
            tensors,
            input_names=names,
            dynamic_shapes=(tuple([torch.export.Dim.AUTO] * each.ndim for each in tensors),),
            opset_version=20,
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():  # stack traces, with the paths of this machine
        node.metadata_props.clear()
    return bytes(program.model_proto.SerializeToString())


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of matters that a user cannot act on."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
