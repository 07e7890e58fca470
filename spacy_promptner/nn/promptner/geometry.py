"""What anchored prompts know of their places: attention biases from where the anchors lie."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from ..spans import N_BUCKETS, bucket

HEADS = 4
_PRIOR = 4.0


class Geometry(nn.Module):
    """Each head starts with a habit of its own, and learns a bias for every relation."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.confidence = nn.Linear(2, 2 * width, bias=False)
        # By how the first words compare, how the last words do, and whether the spans overlap.
        among = torch.zeros(3, 3, 2, HEADS)
        among[1, :, 1, 0] = among[:, 1, 1, 1] = among[:, :, 1, 2] = _PRIOR
        self.among = nn.Parameter(among.flatten(0, 2))
        self.sureness = nn.Parameter(torch.full((HEADS,), 0.5))
        # Before the anchor, inside it and after it, by the distance from its first or last word.
        over = torch.zeros(3, N_BUCKETS, HEADS)
        near = (_PRIOR - torch.arange(N_BUCKETS)).clamp(min=0)
        over[0, :, 0], over[1, :, 1], over[2, :, 2], over[1, :, 3] = near, _PRIOR, near, near
        self.over = nn.Parameter(over.flatten(0, 1))

    def forward(
        self, anchors: Tensor, logits: Tensor, n_words: int
    ) -> tuple[Tensor, Tensor, Tensor]:
        """RETURNS: A vector for the slots, and (windows, heads, ...) biases on peers and words."""
        first, last = anchors[..., :1], anchors[..., 1:]
        overlap = (first <= last.mT) & (first.mT <= last)
        relation = 6 * (first - first.mT).sign() + 2 * (last - last.mT).sign() + 8 + overlap
        logits = logits.detach().clamp(-8, 8)
        peers = embedding(relation, self.among) + logits[:, None, :, None] * self.sureness
        words = torch.arange(n_words, device=anchors.device)
        side = (words >= first).long() + (words > last)
        distance = torch.where(side == 2, words - last - 1, (words - first).abs() - (side == 0).long())
        over = embedding(side * N_BUCKETS + bucket(distance), self.over)
        own = self.confidence(torch.stack([logits.sigmoid(), logits / 4], -1))
        return own, peers.movedim(-1, 1), over.movedim(-1, 1)
