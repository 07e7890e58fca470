"""Which floating-point type a module computes in. Weights are trained and saved in float32."""

from copy import deepcopy
from functools import cache
from typing import Any, Literal

import torch
from torch import nn

from ..nn.layers import QuickLinear

Precision = Literal["auto", "float32", "bfloat16", "float16"]


def choose_dtype(precision: Precision, device: torch.device) -> torch.dtype:
    if precision != "auto":
        dtype: torch.dtype = getattr(torch, precision)
        return dtype
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    return torch.bfloat16 if device.type == "cpu" and _cpu_has_bfloat16() else torch.float32


def in_bfloat16(module: nn.Module) -> nn.Module:
    """Copy a module for a CPU to predict with, so that the sums between its layers are reduced too.

    Linear layers cast their own weights. Buffers, such as rotary frequencies, keep their precision.
    """
    linear = (x for x in module.modules() if isinstance(x, QuickLinear))
    shared: dict[int, Any] = {id(w): w for layer in linear for w in layer.parameters()}
    others = (weight for weight in module.parameters() if id(weight) not in shared)
    return deepcopy(
        module, {id(w): nn.Parameter(w.detach().bfloat16(), False) for w in others} | shared
    )


@cache
def _cpu_has_bfloat16() -> bool:
    """Ask for the instructions: torch also reports support where it emulates, 3 times slower."""
    return bool(torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())
