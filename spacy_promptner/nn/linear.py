"""Linear layers whose products come in few shapes.

For bfloat16 on a CPU, oneDNN compiles a kernel for each new shape. That takes several times as
long as the product itself, and the kernels that it keeps fill hundreds of megabytes.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad

_ROW_STEP = 32


class RoundedLinear(nn.Linear):
    """Pad the input's rows to a round number. A few dozen rows already have few shapes."""

    def forward(self, values: Tensor) -> Tensor:
        n_rows = values.shape[:-1].numel() if _is_compiled(values) else 0
        if n_rows < _ROW_STEP or not n_rows % _ROW_STEP:
            return super().forward(values)
        rows = pad(values.flatten(0, -2), (0, 0, 0, -n_rows % _ROW_STEP))
        return linear(rows, self.weight, self.bias)[:n_rows].unflatten(0, values.shape[:-1])


def _is_compiled(values: Tensor) -> bool:
    return values.is_cpu and (values.dtype == torch.bfloat16 or torch.is_autocast_enabled("cpu"))


def round_rows(module: nn.Module) -> nn.Module:
    """Make every plain linear layer in the module a rounded one, with the same weights."""
    for layer in module.modules():
        if type(layer) is nn.Linear:
            layer.__class__ = RoundedLinear
    return module
