"""Which floating-point type a module computes in. Weights are trained and saved in float32."""

from copy import deepcopy
from functools import cache
from typing import Literal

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


def with_weights_in(module: nn.Module, dtype: torch.dtype) -> nn.Module:
    """Copy a module for prediction. Buffers, such as rotary frequencies, keep their precision."""
    weights = {id(w): nn.Parameter(w.detach().to(dtype), False) for w in module.parameters()}
    return deepcopy(module, weights)


@cache
def _cpu_has_bfloat16() -> bool:
    """Ask for the instructions: torch also reports support where it emulates, 3 times slower."""
    return bool(torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())
