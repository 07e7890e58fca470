"""Which floating-point type a module computes in. Weights are trained and saved in float32."""

from copy import deepcopy
from functools import cache
from typing import Any, Literal

import torch
from torch import nn

Precision = Literal["auto", "float32", "bfloat16", "float16"]


def choose_dtype(precision: Precision, device: torch.device) -> torch.dtype:
    if precision != "auto":
        dtype: torch.dtype = getattr(torch, precision)
        return dtype
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    return torch.bfloat16 if device.type == "cpu" and _cpu_has_bfloat16() else torch.float32


def for_prediction(module: nn.Module, dtype: torch.dtype, device: torch.device) -> nn.Module:
    """Copy a module with its weights cast, which spares autocast doing that in every call.

    Only a CPU in bfloat16 casts them all. Otherwise the sums between the layers stay in float32,
    and the copy shares the other weights. Buffers, such as rotary frequencies, are never cast.
    """
    is_whole = device.type == "cpu" and dtype == torch.bfloat16
    layers = [module] if is_whole else (x for x in module.modules() if isinstance(x, nn.Linear))
    weights: dict[int, Any] = {id(weight): weight for weight in module.parameters()}
    for weight in (weight for layer in layers for weight in layer.parameters()):
        weights[id(weight)] = nn.Parameter(weight.detach().to(dtype), False)
    return deepcopy(module, weights)


@cache
def _cpu_has_bfloat16() -> bool:
    """Ask for the instructions: torch also reports support where it emulates, 3 times slower."""
    return bool(torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())
