"""Attention for training on a CPU.

With dropout, torch's own converts to float32 there and draws a number for each weight. That is
a quarter of an update in which a hundred prompt tokens stand before each sentence.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from torch.overrides import TorchFunctionMode

from .dropout import packed_dropout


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
    """Do what `scaled_dot_product_attention` does, on (batch, heads, items, width) tensors."""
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
