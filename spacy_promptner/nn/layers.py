"""Quicker forms of torch's linear layer, dropout and attention, with the same weights."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad, scaled_dot_product_attention
from torch.overrides import TorchFunctionMode

Result = TypeVar("Result")

_DERIVED = "derived"
_ROW_STEP, _USUAL_ROWS, _FINE_ROWS = 32, 512, 1024  # past the last, the step doubles with the rows
_LEAST_PACKED, _LEAST_WORK = 2**15, 2**22  # weights, products; for fewer, the call costs too much


def speed_up(module: nn.Module) -> nn.Module:
    """Give every plain linear and dropout layer in the module its quicker form."""
    for layer in module.modules():
        if quicker := {nn.Linear: QuickLinear, nn.Dropout: PackedDropout}.get(type(layer)):
            layer.__class__ = quicker
    return module


def is_predicting() -> bool:
    return not torch.compiler.is_compiling() and torch.is_inference_mode_enabled()


def computing_dtype(weight: Tensor) -> torch.dtype:
    kind = weight.device.type
    return torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else weight.dtype


def derived(make: Callable[[Any], Result]) -> Callable[[Any], Result]:
    """Make something of a module's weights: once for prediction, until `forget_derived`."""

    @wraps(make)
    def get(module: nn.Module) -> Result:
        if not is_predicting():
            return make(module)
        try:
            return module.__dict__[_DERIVED]  # type: ignore[no-any-return]
        except KeyError:
            result = module.__dict__[_DERIVED] = make(module)
            return result

    return get


def forget_derived(module: nn.Module) -> None:
    for layer in module.modules():
        vars(layer).pop(_DERIVED, None)


class QuickLinear(nn.Linear):
    """Weights are made ready once for prediction, and a CPU multiplies by oneDNN.

    For float32 torch calls MKL, which takes up to twice as long on AMD's CPUs. oneDNN compiles
    a kernel for each new shape. That takes several times as long as the product, and the kernels
    that it keeps fill hundreds of megabytes. So the rows are padded to a round number.
    """

    def forward(self, values: Tensor) -> Tensor:
        if torch.compiler.is_compiling():
            return linear(values, self.weight, self.bias)
        if torch.is_inference_mode_enabled():
            weight, bias = self.__dict__[_DERIVED] if _DERIVED in self.__dict__ else self._ready()
        else:
            weight, bias = self.weight, self.bias
        n_rows = values.numel() // self.in_features
        multiply: Any = linear
        if weight.is_mkldnn:
            multiply = _multiply
        elif not values.is_cpu:
            return linear(values, weight, bias)
        elif not torch.is_autocast_enabled("cpu"):
            if n_rows * weight.numel() < _LEAST_WORK or not has_kernels(weight.dtype):
                return linear(values, weight, bias)
            multiply = _with_gradient
        n_padding = -n_rows % (_ROW_STEP << (n_rows // _FINE_ROWS).bit_length())
        if n_rows < _ROW_STEP or not n_padding:
            return multiply(values, weight, bias)
        rows = pad(values.flatten(0, -2), (0, 0, 0, n_padding))
        return multiply(rows, weight, bias)[:n_rows].unflatten(0, values.shape[:-1])

    @derived
    def _ready(self) -> tuple[Tensor, Tensor | None]:
        """Cast the weights as autocast would in every call. Lay a CPU's out as oneDNN would."""
        weight, dtype = self.weight, computing_dtype(self.weight)
        weight, bias = weight.to(dtype), None if self.bias is None else self.bias.to(dtype)
        if weight.is_cpu and weight.numel() >= _LEAST_PACKED and has_kernels(dtype):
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
        return (
            _multiply(slopes, weight.T) if needed[0] else None,
            _multiply(slopes.T, values.T) if needed[1] else None,
            slopes.sum(0) if needed[2] else None,
        )


def _with_gradient(values: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """The result is a plain view, which a caller may change in place."""
    rows = _Product.apply(values.flatten(0, -2), weight, bias)
    return rows.unflatten(0, values.shape[:-1])  # type: ignore[no-any-return]


def _multiply(values: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    values = values if values.dtype == weight.dtype else values.to(weight.dtype)
    return torch.ops.mkldnn._linear_pointwise.default(values, weight, bias, "none", [], "")  # type: ignore[no-any-return]


@cache
def has_kernels(dtype: torch.dtype) -> bool:
    """These are the operators that `torch.compile` uses for frozen weights on x86."""
    operators = ("_reorder_linear_weight", "_linear_pointwise", "_reorder_mkldnn_rnn_layer_weight")
    return (
        torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
        and all(hasattr(torch.ops.mkldnn, name) for name in operators)
        and (
            dtype == torch.float32
            or (dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported())
        )
    )


def packed_dropout(values: Tensor, rate: float) -> Tensor:
    """Cut each 64-bit random number into four. On a CPU, one for each element is slow to draw."""
    size = values.numel()
    draws = torch.empty((size + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
    kept = draws.view(torch.int16)[:size].view(values.shape).ge_(int(rate * 2**16) - 2**15)
    return values * kept.to(values.dtype).div_(1 - rate)  # booleans would convert slowly


class PackedDropout(nn.Dropout):
    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        if not (0 < self.p < 1 and suits(values, self.p)):
            return super().forward(values)
        return packed_dropout(values, self.p)


def suits(queries: Tensor, dropout: float) -> bool:
    return bool(dropout) and queries.is_cpu and not torch.compiler.is_compiling()


def attend(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    mask: Tensor | None,
    dropout: float,
    scale: float | None = None,
) -> Tensor:
    """Do what `scaled_dot_product_attention` does, on (batch, heads, items, width) tensors.

    With dropout on a CPU, that converts to float32 and draws a number for each weight.
    """
    scores = (queries * (scale or queries.shape[-1] ** -0.5)) @ keys.mT
    if mask is not None and mask.dtype == torch.bool:
        mask = torch.where(mask, 0.0, torch.finfo(scores.dtype).min / 2).to(scores.dtype)
    scores = scores if mask is None else scores + mask
    return packed_dropout(scores.softmax(-1), dropout) @ values


class CheapAttention(TorchFunctionMode):
    """Within it, an encoder's calls of torch's attention go to `attend` where that suits them."""

    def __torch_function__(
        self, func: Callable, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        options = kwargs or {}
        if func is scaled_dot_product_attention and len(args) == 3:
            dropout = options.get("dropout_p", 0.0)
            is_plain = not (options.get("is_causal") or options.get("enable_gqa"))
            if is_plain and suits(args[0], dropout):
                queries, keys, values = args
                mask, scale = options.get("attn_mask"), options.get("scale")
                return attend(queries, keys, values, mask, dropout, scale)
        return func(*args, **options)
