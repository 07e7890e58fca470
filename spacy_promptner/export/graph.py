"""A word encoder as a quantised ONNX graph."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor, nn

from ..models.encoders.onnx import INPUTS
from ..models.encoders.transformer import EncoderShim
from ..nn.encoder import PieceBatch, WordEncoder
from ..util.atomic import scratch


class _Traced(nn.Module):
    def __init__(self, encoder: WordEncoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, ids: Tensor, mask: Tensor, cases: Tensor) -> Tensor:
        return next(self.encoder.read([PieceBatch(ids, mask, cases, mask)]))


def to_graph(shim: EncoderShim) -> bytes:
    """Quantise the matrix products alone. Activations are scaled anew in each call."""
    from onnx import TensorProto
    from onnxruntime.quantization import QuantType, quantize_dynamic

    # torch's own attention is traced with checks for NaN, which are a tenth of the graph's time.
    shim.module.transformer.set_attn_implementation("eager")
    # Tracing takes a size of 1 for a constant, and a mask without padding for no mask.
    mask = (torch.arange(7) < torch.tensor([[7], [5], [4]])).long()
    sizes = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    with scratch() as folder, _quietly():
        exact, small = Path(folder, "float32.onnx"), Path(folder, "int8.onnx")
        program = torch.onnx.export(
            _Traced(shim.module).eval(),
            (mask * shim.collator.tokenizer.mask, mask, torch.zeros_like(mask)),
            input_names=INPUTS,
            dynamic_shapes=[sizes] * len(INPUTS),
            opset_version=20,
            verbose=False,
        )
        assert program is not None
        for node in program.model.graph:  # stack traces, with the paths of this machine
            node.metadata_props.clear()
        program.save(exact)
        _quantise_narrowing(exact)
        # Full 8-bit weights overflow on x86 CPUs without VNNI, and a pipeline may move to one.
        quantize_dynamic(
            exact,
            small,
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
            extra_options={"DefaultTensorType": TensorProto.FLOAT},
        )
        return small.read_bytes()


def _quantise_narrowing(path: Path) -> None:
    """Scale the input of each feed-forward block's second product in stretches of 128 values.

    It has outliers, and one scale for all of it makes half of int8's squared error. This way is
    slower, so the other products do without it.
    """
    import onnx
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    model = onnx.load(path)
    weights = (each for each in model.graph.initializer if len(each.dims) == 2)
    narrowing = {each.name for each in weights if each.dims[0] > each.dims[1]}
    others = [node.name for node in model.graph.node if not narrowing.intersection(node.input[1:])]
    quantiser = MatMulNBitsQuantizer(
        model, bits=8, block_size=128, is_symmetric=True, accuracy_level=4, nodes_to_exclude=others
    )
    quantiser.process()
    onnx.save(quantiser.model.model, path)


@contextmanager
def _quietly() -> Iterator[None]:
    """Both libraries warn of matters that a user cannot act on."""
    before, handler = logging.root.manager.disable, logging.NullHandler()
    logging.root.addHandler(handler)  # or importing the quantiser turns on everyone's INFO lines
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
        logging.root.removeHandler(handler)
