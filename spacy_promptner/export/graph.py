"""A word encoder as a quantised ONNX graph."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor, nn

from ..models.encoders.own import EncoderShim
from ..models.encoders.quantised import INPUTS
from ..nn.encoder import Pieces, WordEncoder


class _Traced(nn.Module):
    def __init__(self, encoder: WordEncoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, ids: Tensor, mask: Tensor, cases: Tensor) -> Tensor:
        return next(self.encoder.read([Pieces(ids, mask, mask, cases)]))


def to_graph(shim: EncoderShim) -> bytes:
    """Quantise the matrix products alone. Activations are scaled anew in each call."""
    from onnxruntime.quantization import QuantType, quantize_dynamic

    # Tracing takes a size of 1 for a constant, and a mask without padding for no mask.
    mask = (torch.arange(7) < torch.tensor([[7], [5], [4]])).long()
    sizes = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    with TemporaryDirectory() as folder, _quietly():
        exact, small = Path(folder, "float32.onnx"), Path(folder, "int8.onnx")
        program = torch.onnx.export(
            _Traced(shim.module).eval(),
            (mask * shim.splitter.mask, mask, torch.zeros_like(mask)),
            input_names=INPUTS,
            dynamic_shapes=[sizes] * len(INPUTS),
            opset_version=20,
            verbose=False,
        )
        assert program is not None
        for node in program.model.graph:  # stack traces, with the paths of this machine
            node.metadata_props.clear()
        program.save(exact)
        # Full 8-bit weights overflow on x86 CPUs without VNNI, and a pipeline may move to one.
        quantize_dynamic(
            exact,
            small,
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
        )
        return small.read_bytes()


@contextmanager
def _quietly() -> Iterator[None]:
    """Both libraries warn of matters that a user cannot act on."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
