"""A score for every span of a window, whatever its width."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, pad, softplus

from ..core.arrays import Windows
from .finder import WindowGold
from .losses import absence_loss
from .spans import (
    N_BUCKETS,
    bound,
    bucket,
    by_distance,
    constant,
    flat_index,
    largest,
    take,
    top,
)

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
    loss: Any = 0.0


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

    def forward(
        self, states: Tensor, windows: Windows, gold: WindowGold | None = None
    ) -> Proposals:
        grid, allowed = self.score_edges(states, windows)
        _, n_first, n_words = grid.shape
        grid, allowed = grid.flatten(1), allowed.flatten(1)
        counts, most = _SURVIVORS_PER_WORD * windows.owned, bound(windows, _SURVIVORS_PER_WORD)
        cells, mask = top(grid, allowed, counts, most)
        firsts = cells // n_words
        spans = torch.stack([firsts, cells - firsts * n_words], -1)  # % does not export
        if gold is None:
            return Proposals(spans, grid.gather(1, cells) + self._score_spans(states, spans), mask)

        # Gold spans are scored whether or not they survive, so that pruning hides none.
        gold_cells, is_gold = gold.spans[..., 1].add(gold.spans[..., 0], alpha=n_words), gold.mask
        sizes = [cells.shape[1], gold_cells.shape[1]]
        rough = grid.gather(1, torch.cat([cells, gold_cells], 1))
        refined = rough + self._score_spans(states, torch.cat([spans, gold.spans], 1))
        logits, gold_logits = refined.split(sizes, 1)
        at_gold = torch.stack([rough[:, sizes[0] :], gold_logits])
        # The gold's padding goes to a cell of its own, past the last.
        negative = pad(allowed, (0, 1)).scatter(1, gold_cells.where(is_gold, grid.shape[1]), False)
        negative, chances = negative[:, :-1], gold.probabilities
        weights = gold.negative_weights
        everywhere = None if weights is None else weights[:, :n_first].flatten(1)
        at_spans = None if everywhere is None else everywhere.gather(1, cells)
        loss = (
            (absence_loss(grid, everywhere) * negative).sum()
            + (absence_loss(logits, at_spans) * (mask & negative.gather(1, cells))).sum()
            + (softplus(-at_gold) * chances).sum()
        )
        if gold.labels.is_floating_point():
            weights = None if everywhere is None else everywhere.gather(1, gold_cells)
            loss = loss + (absence_loss(at_gold, weights) * (1 - chances) * is_gold).sum()
        return Proposals(spans, logits, mask, loss)

    def score_edges(self, states: Tensor, windows: Windows) -> tuple[Tensor, Tensor]:
        """Give (windows, first words, last words) rough logits, and True on real spans."""
        n_words, device = states.shape[1], states.device
        n_first = bound(windows, 1) or largest(windows.owned, n_words)
        scores, vectors = self.edges(states).unflatten(-1, (2, -1)).split([1, _PAIR_WIDTH], -1)
        # Rotary positions: the product of two rotated words depends on their distance alone.
        cos, sin = _rotations(n_words, device)[:, :n_words]
        starts, ends = (vectors * cos).addcmul(vectors.roll(_PAIR_WIDTH // 2, -1), sin).unbind(2)
        as_start, as_end = scores.unbind(2)
        sentences = windows.sentences[:, None]
        n_crossed = sentences - sentences.mT[:, :n_first]
        position = torch.arange(n_words, device=device)
        distances = position - position[:n_first, None]
        widths = by_distance(self.width_bias, distances.clamp(min=0), n_words)
        bias = as_start[:, :n_first] + as_end.mT + widths
        bias = bias.addcmul(self.crossing_bias, n_crossed.clamp(min=0))
        grid = bias.baddbmm(starts[:, :n_first], ends.mT, alpha=_PAIR_WIDTH**-0.5)
        is_owned = position[:n_first] < windows.owned[:, None]
        return grid, (distances >= 0) & is_owned[..., None] & (sentences >= 0)

    def _score_spans(self, states: Tensor, spans: Tensor) -> Tensor:
        """Add up a vector for the first word, one for the last, the mean of a third, and width."""
        as_first, as_last, as_inside = self.parts(states).chunk(3, -1)
        sums = as_inside.cumsum(1)
        first, last = flat_index(spans, states.shape[1]).unbind(-1)
        opening, closing = (
            torch.cat([as_first, sums - as_inside], -1),
            torch.cat([as_last, sums], -1),
        )
        at_first, before = take(opening.flatten(0, 1), first).chunk(2, -1)
        at_last, through = take(closing.flatten(0, 1), last).chunk(2, -1)
        distance = last - first
        hidden = at_first + at_last + take(self.width_embedding, bucket(distance))
        hidden = hidden.addcdiv(through - before, (distance + 1.0)[..., None])
        return self.output(gelu(hidden)).squeeze(-1)


@constant
def _rotations(n_words: int, device: torch.device) -> Tensor:
    """Give the (2, words, 1, width) factors of a vector, and of that with its halves swapped."""
    speeds = 1000.0 ** -torch.linspace(0, 1, _PAIR_WIDTH // 2, device=device)
    angles = torch.arange(n_words, device=device)[:, None, None] * speeds
    cos, sin = angles.cos(), angles.sin()
    return torch.stack([torch.cat([cos, cos], -1), torch.cat([-sin, sin], -1)])
