"""Linear layers that are quick: weights are made ready once for prediction, and a CPU uses oneDNN.

For float32 torch calls MKL, which takes up to twice as long on AMD's processors. oneDNN compiles a
kernel for each new shape. That takes several times as long as the product itself, and the kernels
that it keeps fill hundreds of megabytes, so the products come in few shapes.
"""

from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad

from .spans import derived

_ROW_STEP = 32
_LEAST_PACKED, _LEAST_WORK = 2**15, 2**22  # weights, products; for fewer, the call costs too much
_USUAL_ROWS = 512


class RoundedLinear(nn.Linear):
    """Pad the input's rows to a round number. A few dozen rows already have few shapes."""

    def forward(self, values: Tensor) -> Tensor:
        if torch.compiler.is_compiling():
            return linear(values, self.weight, self.bias)
        is_ready, n_rows = torch.is_inference_mode_enabled(), values.numel() // self.in_features
        weight, bias = self._ready() if is_ready else (self.weight, self.bias)
        multiply: Any = linear
        if weight.is_mkldnn:
            multiply = _multiply
        elif not values.is_cpu:
            return linear(values, weight, bias)
        elif not torch.is_autocast_enabled("cpu"):
            if n_rows * weight.numel() < _LEAST_WORK or not _has_kernels(weight.dtype):
                return linear(values, weight, bias)
            multiply = _Product.apply
        if n_rows < _ROW_STEP or not n_rows % _ROW_STEP:
            return multiply(values, weight, bias)
        rows = pad(values.flatten(0, -2), (0, 0, 0, -n_rows % _ROW_STEP))
        return multiply(rows, weight, bias)[:n_rows].unflatten(0, values.shape[:-1])

    @derived
    def _ready(self) -> tuple[Tensor, Tensor | None]:
        """Cast the weights as autocast would in every call. Lay a CPU's out as oneDNN would."""
        kind, weight = self.weight.device.type, self.weight
        dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else weight.dtype
        weight, bias = weight.to(dtype), None if self.bias is None else self.bias.to(dtype)
        if kind == "cpu" and weight.numel() >= _LEAST_PACKED and _has_kernels(dtype):
            weight = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS)
        return weight, bias


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(values, weight)
        return _multiply(values, weight, bias)

    @staticmethod
    def backward(ctx: Any, slopes: Tensor) -> tuple[Tensor | None, ...]:
        (values, weight), needed = ctx.saved_tensors, ctx.needs_input_grad
        rows, inputs = slopes.flatten(0, -2), values.flatten(0, -2)
        return (
            _multiply(slopes, weight.T) if needed[0] else None,
            _multiply(rows.T, inputs.T) if needed[1] else None,
            rows.sum(0) if needed[2] else None,
        )


def _multiply(values: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    values = values if values.dtype == weight.dtype else values.to(weight.dtype)
    return torch.ops.mkldnn._linear_pointwise.default(values, weight, bias, "none", [], "")  # type: ignore[no-any-return]


@cache
def _has_kernels(dtype: torch.dtype) -> bool:
    """These are the operators that `torch.compile` uses for frozen weights on x86."""
    operators = ("_reorder_linear_weight", "_linear_pointwise")
    return (
        torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
        and all(hasattr(torch.ops.mkldnn, name) for name in operators)
        and (
            dtype == torch.float32
            or (dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported())
        )
    )


def round_rows(module: nn.Module) -> nn.Module:
    """Make every plain linear layer in the module a rounded one, with the same weights."""
    for layer in module.modules():
        if type(layer) is nn.Linear:
            layer.__class__ = RoundedLinear
    return module
