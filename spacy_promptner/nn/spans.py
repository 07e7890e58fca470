"""Tensor operations on batches of spans."""

from typing import cast

import torch
from torch import Tensor

N_BUCKETS = 20


def bucket(distance: Tensor) -> Tensor:
    """Map distances from 0 up to `N_BUCKETS` classes: exact below 8, then two per doubling."""
    coarse = (2 * torch.log2(distance.clamp(min=8) + 0.5)).long() + 2
    return torch.where(distance < 8, distance, coarse).clamp(0, N_BUCKETS - 1)


def pick(values: Tensor, index: Tensor) -> Tensor:
    """Take `values[window, index[window, i]]` for each window and each i."""
    n_windows, length = values.shape[:2]
    offsets = torch.arange(n_windows, device=index.device)[:, None] * length
    picked = values.flatten(0, 1).index_select(0, (index + offsets).flatten())
    return picked.unflatten(0, index.shape)


def span_mean(values: Tensor, spans: Tensor) -> Tensor:
    """Average (windows, words, width) values over (windows, spans, 2) first and last words."""
    first, last = spans.unbind(-1)
    sums = torch.nn.functional.pad(values.cumsum(1), (0, 0, 1, 0))
    return (pick(sums, last + 1) - pick(sums, first)) / (last + 1 - first)[..., None]


def fill_padding(logits: Tensor, mask: Tensor) -> Tensor:
    """Put the dtype's lowest value where the mask is False; any fixed one overflows float16."""
    return logits.masked_fill(~mask, torch.finfo(logits.dtype).min)


def largest(counts: Tensor, limit: int) -> int:
    """Read the largest count as a size. The checks let an exported graph leave it free."""
    size = cast(int, counts.max().item())
    torch._check(size >= 1)
    torch._check(size <= limit)
    return size


def top(logits: Tensor, mask: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    """Index each row's `counts[row]` highest logits among those that the mask allows.

    RETURNS (rows, kept): Indices, best first, and their mask. Padding repeats the best.
    """
    counts = torch.minimum(counts, mask.sum(1))
    index = fill_padding(logits.detach(), mask).topk(largest(counts, logits.shape[1])).indices
    kept = torch.arange(index.shape[1], device=index.device) < counts[:, None]
    return torch.where(kept, index, index[:, :1]), kept
