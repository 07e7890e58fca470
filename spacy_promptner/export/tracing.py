"""A network's entry points as ONNX graphs in float32, with every size left free."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from io import StringIO
from typing import Any

import numpy
import spacy
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..models.encoders.onnx import INPUTS
from ..models.encoders.transformer import EncoderShim
from ..models.exported import head_feed
from ..models.graph import Graph
from ..models.shim import TorchShim
from ..nn.classifier import Classifier, pooled_width
from ..nn.encoder import PieceBatch
from ..preprocess.span_windows import WINDOW_WORDS, doc_windows
from ..preprocess.surface import spell
from ..preprocess.words import read_words

MAX_GRAPH_BYTES = 2 * 10**9  # of one ONNX file
_TOLERANCE = 1e-3  # a graph's mean error, as a share of the spread of the states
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
    """The graph gives the pieces' states. ONNX Runtime is slow to pool them.

    RAISES (ValueError): If the encoder's family cannot be traced, or its graph gives other states.
    """
    transformer = shim.module.transformer
    try:
        with _quietly():
            # torch's own attention is traced with checks for NaN, a tenth of the graph's time.
            transformer.set_attn_implementation("eager")
        if graph_bytes(shim) > MAX_GRAPH_BYTES:
            table = transformer.get_input_embeddings().half()
            table.register_forward_hook(lambda _table, _ids, rows: rows.float())
        data = _trace(shim.module, "read", _pieces(shim, [7, 5, 4]), INPUTS)
        _check_graph(shim, Graph(data))
    except (MemoryError, OSError):
        raise
    except Exception as error:  # torch, its exporter and ONNX Runtime each have their own
        cause = str(error.__cause__ or error).strip().partition("\n")[0][:200]
        raise ValueError(
            f"This {transformer.config.model_type} encoder cannot be exported to ONNX ({cause}). "
            "Use the pipeline as it is, or distil it into another encoder and export that."
        ) from error
    return data


def _pieces(shim: EncoderShim, lengths: list[int]) -> tuple[NDArray, ...]:
    """Make up the encoder's inputs, for sequences of these lengths."""
    mask = (numpy.arange(max(lengths)) < numpy.array(lengths)[:, None]).astype("int64")
    n_ids = len(shim.module.transformer.get_input_embeddings().weight)
    return mask * numpy.random.default_rng(0).integers(n_ids, size=mask.shape), mask, 0 * mask


def _check_graph(shim: EncoderShim, graph: Graph) -> None:
    """A trace takes one path through the code, which may hold for its own sizes alone."""
    for lengths in [3], [shim.collator.max_pieces, 6]:
        inputs = _pieces(shim, lengths)
        with torch.no_grad(), _quietly():
            wanted = _Call(shim.module, "read")(*map(torch.as_tensor, inputs)).numpy()
        found, is_real = graph.run(dict(zip(INPUTS, inputs, strict=True)))[0], inputs[1] > 0
        if not abs(found - wanted)[is_real].mean() < _TOLERANCE * wanted[is_real].std():
            raise ValueError(f"its graph gives other results on {lengths[0]} pieces")


def trace_head(shim: TorchShim) -> dict[str, bytes]:
    """Trace the layers after the encoder."""
    words = read_words(*map(spacy.blank("xx"), _TEXTS))
    width, n_words = shim.cfg["input_width"], len(words)
    inputs: dict[str, Sequence[Any]]
    if isinstance(shim.module, Classifier):
        states = torch.zeros(n_words, (width - pooled_width(0)) // 4)
        inputs = {"classify": [states, [[0, 1], [2, 5], [3, 4]]]}
    else:
        states, (windows,) = torch.zeros(n_words, width), doc_windows(words, WINDOW_WORDS)
        spellings = spell(words.texts, numpy.diff([*words.starts, n_words]).tolist())
        inputs = {
            "word_features": [states, words.whitespace, *spellings],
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
    """The exporter warns of matters that a user cannot act on, and prints a failed graph."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(StringIO()):
            yield
    finally:
        logging.disable(before)
