"""Dropout that is cheap on a CPU, where drawing masks is an eighth of a training step."""

import torch
from torch import Tensor, nn


def packed_dropout(values: Tensor, rate: float) -> Tensor:
    """Cut each 64-bit random number into four, rather than draw one for every element."""
    size = values.numel()
    draws = torch.empty((size + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
    kept = draws.view(torch.int16)[:size].view(values.shape).ge_(int(rate * 2**16) - 2**15)
    return values * kept.to(values.dtype).div_(1 - rate)  # booleans would convert slowly


class PackedDropout(nn.Dropout):
    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and 0 < self.p < 1 and values.device.type == "cpu"):
            return super().forward(values)
        return packed_dropout(values, self.p)


def pack_dropout(module: nn.Module) -> nn.Module:
    """Swap every plain dropout layer in the module for a packed one."""
    for name, layer in list(module.named_modules()):
        if type(layer) is nn.Dropout:
            module.set_submodule(name, PackedDropout(layer.p))
    return module
