"""Discontinuous entities: which words between its two ends a prompt leaves out."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, gelu

from ..core.discontinuous import MAX_COVER, MAX_SHARING
from .proposer import Proposals
from .spans import N_BUCKETS, bucket, pick, take, top

_WIDTH = 64
_PRIOR = (-4.0, 1.0)  # few words open a gap, and most gaps have several words
_GAIN = 3.0  # larger inputs let the output layer grow sure from few examples
_SPARE_PRIOR = -3.0  # few covering spans have a second entity


class GapHead(nn.Module):
    """Score each word as in a gap or not, given the same for the word before it.

    Words leave or join an entity in runs, so scoring each on its own would understate the whole.

    n_sharing: How many prompts a likely anchor gets, for entities that share a covering span.
    """

    def __init__(self, input_width: int, width: int, n_sharing: int) -> None:
        super().__init__()
        self.n_sharing = n_sharing
        self.turns = nn.Parameter(torch.randn(MAX_SHARING, 2 * width) * 0.3)
        self.turn_bias = nn.Parameter(_SPARE_PRIOR * torch.arange(MAX_SHARING)[:, None])
        self.words = nn.Linear(input_width, 7 * _WIDTH)
        self.slots = nn.Linear(width, _WIDTH)
        self.from_start = nn.Parameter(torch.randn(N_BUCKETS, _WIDTH) * 0.1)
        self.to_end = nn.Parameter(torch.randn(N_BUCKETS, _WIDTH) * 0.1)
        self.by_turn = nn.Parameter(torch.randn(MAX_SHARING, _WIDTH) * 0.5)
        self.norm = nn.LayerNorm(_WIDTH)
        self.output = nn.Linear(_WIDTH, 2)
        self.output.bias.data = torch.tensor(_PRIOR)
        self.norm.weight.data *= _GAIN
        self.output.weight.data /= _GAIN

    def add_prompts(
        self,
        proposals: Proposals,
        is_likely: Tensor,
        chosen: Tensor,
        mask: Tensor,
        most: int | None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Give more prompts to the likely proposals that are wide enough for a gap.

        most: As for `top`.
        RETURNS (windows, prompts): Each one's proposal, the mask, and its turn on that proposal.
        """
        turns = [torch.zeros_like(chosen)]
        if self.n_sharing == 1:
            return chosen, mask, turns[0]
        is_wanted = is_likely & _has_room(proposals.spans)
        ranks = torch.where(is_wanted, proposals.logits, proposals.logits - 1e3)
        counts = torch.minimum(is_wanted.sum(1), mask.sum(1)).clamp(min=1)
        again, kept = top(ranks, proposals.mask, counts, most)
        kept, n_spare = kept & is_wanted.gather(1, again), self.n_sharing - 1
        turns += [torch.full_like(again, turn + 1) for turn in range(n_spare)]
        chosen = torch.cat([chosen, *[again] * n_spare], 1)
        return chosen, torch.cat([mask, *[kept] * n_spare], 1), torch.cat(turns, 1)

    def forward(self, slots: Tensor, turns: Tensor, states: Tensor, spans: Tensor) -> Tensor:
        """Give the (windows, prompts, `MAX_COVER`, 2) logits that `best_gaps` reads.

        slots (windows, prompts, width): Position slots.
        turns (windows, prompts): As `add_prompts` gives them.
        states (windows, words, width): One vector per word.
        spans (windows, prompts, 2): The first and last word of each covering span.
        """
        first, last = spans.unbind(-1)
        own, before, as_first, as_last, key, first_query, last_query = self.words(states).chunk(
            7, -1
        )
        own = own + torch.cat([before[:, :1], before[:, :-1]], 1)
        offsets = torch.arange(MAX_COVER, device=first.device)
        places = torch.minimum(first[..., None] + offsets, last[..., None])
        own, key = pick(own, places), pick(key, places)
        query = pick(first_query, first) + pick(last_query, last)
        whole = self.slots(slots) + pick(as_first, first) + pick(as_last, last)
        whole = whole + take(self.by_turn, turns)
        hidden = own + whole[:, :, None] + key * query.tanh()[:, :, None]
        hidden = hidden + take(self.from_start, bucket(offsets))
        hidden = hidden + take(self.to_end, bucket(last[..., None] - places))
        return self.output(gelu(self.norm(hidden)))


def gap_loss(logits: Tensor, spans: Tensor, in_gap: Tensor) -> Tensor:
    """Give the negative log-likelihood of each span's gaps.

    logits (..., `MAX_COVER`, 2), spans (..., 2), in_gap (..., `MAX_COVER`)
    """
    offsets = torch.arange(MAX_COVER, device=spans.device)
    is_inner = (offsets > 0) & (offsets < spans[..., 1:] - spans[..., :1])
    chosen = torch.where(in_gap.roll(1, -1), logits[..., 1], logits[..., 0])
    losses = binary_cross_entropy_with_logits(chosen, in_gap.to(chosen), reduction="none")
    return (losses * is_inner).sum(-1) * _has_room(spans)


def _has_room(spans: Tensor) -> Tensor:
    distance = spans[..., 1] - spans[..., 0]
    return (distance >= 2) & (distance < MAX_COVER)
