"""Prompt interaction (Shen et al. 2023, §3.3): slots attend to each other, then to the words."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, scaled_dot_product_attention

from .layers import attend, suits


class Interaction(nn.Module):
    """A stack of layers for one kind of slot."""

    def __init__(self, width: int, *, layers: int, heads: int, hidden_width: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(_Layer(width, heads, hidden_width) for _ in range(layers))

    @torch.no_grad()
    def copy_words(self, size: float) -> None:
        """Set the weights so that a slot takes in the words that it attends to, at its own size.

        size: That of a word vector's elements. A slot's is 1.
        """
        for layer in self.layers:
            attention = cast(_Layer, layer).over_words
            _, keys, values = attention.in_proj_weight.chunk(3)
            keys.div_(size)
            nn.init.eye_(values).div_(size)
            nn.init.eye_(attention.out_proj.weight)

    def forward(self, slots: Tensor, states: Tensor, peers: Tensor, visible: Tensor) -> Tensor:
        """Refine the slots.

        slots (windows, prompts, width): Also added to the queries of every layer.
        states (windows, words, width): One vector per word.
        peers (windows, prompts, prompts): True on the prompts that each prompt may read.
        visible (windows, prompts, words): True on the words that it may read.
        RETURNS (windows, prompts, width): The slots after the last layer.
        """
        masks = [_attention_mask(mask) for mask in (peers, visible)]
        running = slots
        for layer in self.layers:
            running = layer(running, slots, states, *masks)
        return running


class _Layer(nn.Module):
    def __init__(self, width: int, heads: int, hidden_width: int) -> None:
        super().__init__()
        self.among_slots = nn.MultiheadAttention(width, heads, batch_first=True)
        self.over_words = nn.MultiheadAttention(width, heads, batch_first=True)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, hidden_width), nn.ReLU(), nn.Dropout(), nn.Linear(hidden_width, width)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.dropout = nn.Dropout()

    def forward(
        self, slots: Tensor, first: Tensor, states: Tensor, peer_mask: Tensor, word_mask: Tensor
    ) -> Tensor:
        query = slots + first
        read = _attend(self.among_slots, query, query, slots, peer_mask)
        slots = self.norms[0](slots + self.dropout(read))
        query = slots + first
        read = _attend(self.over_words, query, states, states, word_mask)
        slots = self.norms[1](slots + self.dropout(read))
        return self.norms[2](slots + self.dropout(self.feed_forward(slots)))


def _attention_mask(allowed: Tensor) -> Tensor:
    return torch.where(allowed, 0.0, torch.finfo(torch.float32).min / 2)[:, None]


def _attend(
    layer: nn.MultiheadAttention, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor
) -> Tensor:
    """Do what the layer does, in half as many operations.

    An export uses ONNX Runtime's own operator, since torch's takes long to trace.
    """
    pairs = zip((queries, keys, values), layer.in_proj_weight.chunk(3), strict=True)
    if torch.onnx.is_in_onnx_export():
        read = torch.onnx.ops.symbolic(
            "com.microsoft::MultiHeadAttention",
            [*(inputs @ weight.T for inputs, weight in pairs), layer.in_proj_bias, None, mask],
            {"num_heads": layer.num_heads},
            dtype=queries.dtype,
            shape=queries.shape,
            version=1,
        )
        return layer.out_proj(read)
    queries, keys, values = (
        linear(*pair, bias).unflatten(-1, (layer.num_heads, -1)).transpose(1, 2)
        for pair, bias in zip(pairs, layer.in_proj_bias.chunk(3), strict=True)
    )
    dropout = layer.dropout * layer.training
    run = attend if suits(queries, dropout) else scaled_dot_product_attention
    read = run(queries, keys, values, mask.to(queries.dtype), dropout)
    return layer.out_proj(read.transpose(1, 2).flatten(2))
