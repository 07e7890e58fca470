"""A score for every span of a window, whatever its width."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, softplus

from .inputs import Targets, Windows
from .losses import absence_loss
from .spans import N_BUCKETS, bucket, largest, pick, span_mean, top

_SURVIVORS_PER_WORD = 4
_PAIR_WIDTH = 64


class Proposals(NamedTuple):
    """The spans that survive pruning.

    spans (windows, spans, 2): First and last word.
    logits (windows, spans): The log-odds that each is an entity.
    mask (windows, spans): False on padding.
    loss: Binary cross-entropy, summed over spans; 0 without gold.
    """

    spans: Tensor
    logits: Tensor
    mask: Tensor
    loss: Tensor


class Proposer(nn.Module):
    """Prune spans by their start and end, then score the survivors with a hidden layer.

    Pruning is one matrix product, so it holds one number per span and not one vector.
    """

    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.edges = nn.Linear(input_width, 2 * (_PAIR_WIDTH + 1))
        # Start from the prior: few spans are entities, fewer if wide or across sentences.
        self.width_bias = nn.Parameter(torch.linspace(-3.0, -12.0, N_BUCKETS))
        self.crossing_bias = nn.Parameter(torch.tensor([-3.0]))
        self.parts = nn.Linear(input_width, 3 * width)
        self.width_embedding = nn.Parameter(torch.randn(N_BUCKETS, width) * 0.02)
        self.output = nn.Linear(width, 1)

    def forward(self, windows: Windows, gold: Targets | None = None) -> Proposals:
        grid, allowed = self.score_edges(windows)
        n_words = grid.shape[2]
        grid, allowed = grid.flatten(1), allowed.flatten(1)
        cells, mask = top(grid, allowed, _SURVIVORS_PER_WORD * windows.owned)
        firsts = cells // n_words
        spans = torch.stack([firsts, cells - firsts * n_words], -1)  # % does not export
        parts = self.parts(windows.states)
        logits = grid.gather(1, cells) + self._score_spans(parts, spans)
        if gold is None:
            return Proposals(spans, logits, mask, logits.new_zeros(()))

        # Gold spans are scored whether or not they survive, so that pruning hides none.
        gold_cells = gold.spans[..., 0] * n_words + gold.spans[..., 1]
        rough_gold = grid.gather(1, gold_cells)
        gold_logits = rough_gold + self._score_spans(parts, gold.spans)
        negative = allowed.clone()
        negative[gold.mask.nonzero()[:, 0], gold_cells[gold.mask]] = False
        everywhere = None if gold.negative_weights is None else gold.negative_weights.flatten(1)
        at_spans = None if everywhere is None else everywhere.gather(1, cells)
        loss = (
            (absence_loss(grid, everywhere) * negative).sum()
            + (absence_loss(logits, at_spans) * (mask & negative.gather(1, cells))).sum()
            + ((softplus(-rough_gold) + softplus(-gold_logits)) * gold.probabilities).sum()
        )
        if gold.labels.is_floating_point():
            at_gold = None if everywhere is None else everywhere.gather(1, gold_cells)
            absent = absence_loss(rough_gold, at_gold) + absence_loss(gold_logits, at_gold)
            loss = loss + (absent * (1 - gold.probabilities) * gold.mask).sum()
        return Proposals(spans, logits, mask, loss)

    def score_edges(self, windows: Windows) -> tuple[Tensor, Tensor]:
        """Give (windows, first words, last words) rough logits, and True on real spans."""
        n_words = windows.states.shape[1]
        n_first = largest(windows.owned, n_words)
        starts, ends = self.edges(windows.states).chunk(2, -1)
        starts = starts[:, :n_first]
        position = torch.arange(n_words, device=starts.device)
        distance = position - position[:n_first, None]
        n_crossed = (windows.sentences[:, None] - windows.sentences[:, :n_first, None]).abs()
        grid = (
            _rotate(starts[..., 1:]) @ _rotate(ends[..., 1:]).mT / _PAIR_WIDTH**0.5
            + starts[..., :1]
            + ends[..., :1].mT
            + self.width_bias.gather(0, bucket(distance).flatten()).view_as(distance)
            + self.crossing_bias * n_crossed
        )
        owned = position[:n_first] < windows.owned[:, None]
        return grid, (distance >= 0) & owned[..., None] & (windows.sentences[:, None] >= 0)

    def _score_spans(self, parts: Tensor, spans: Tensor) -> Tensor:
        first, last = spans.unbind(-1)
        as_first, as_last, as_inside = parts.chunk(3, -1)
        hidden = pick(as_first, first) + pick(as_last, last) + span_mean(as_inside, spans)
        hidden = hidden + nn.functional.embedding(bucket(last - first), self.width_embedding)
        return self.output(gelu(hidden)).squeeze(-1)


def _rotate(vectors: Tensor) -> Tensor:
    """Rotary positions: the product of two rotated words depends on their distance alone."""
    _, n_words, width = vectors.shape
    speeds = 1000.0 ** -torch.linspace(0, 1, width // 2, device=vectors.device)
    angles = torch.arange(n_words, device=vectors.device)[:, None] * speeds
    x, y = vectors.chunk(2, -1)
    cos, sin = angles.cos(), angles.sin()
    return torch.cat([x * cos - y * sin, x * sin + y * cos], -1)
