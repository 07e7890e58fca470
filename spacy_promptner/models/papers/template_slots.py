"""What template prompts have predicted: their candidates, and whether there were too few."""

from typing import Literal

import torch

from ...core.decoding import Candidates
from ...nn.papers.filling import usable_prompts
from ...nn.papers.template import Slots

Decoding = Literal["paper", "joint"]


def read_slots(slots: Slots, decoding: Decoding) -> list[Candidates]:
    """Take each prompt's best type, start and end, unless the type is nil or the span is empty.

    The paper thresholds the weaker boundary and ranks by type. `joint` multiplies all three.
    """
    sure, label = slots.types.softmax(-1).max(-1)
    start, first = slots.starts.max(-1)
    end, last = slots.ends.max(-1)
    start, end = start.sigmoid(), end.sigmoid()
    score = torch.minimum(start, end) if decoding == "paper" else sure * start * end
    scores = torch.zeros_like(slots.types).scatter_(-1, label[..., None], score[..., None])
    parts = (torch.stack([first, last + 1], -1), scores[..., 1:], sure)
    arrays = [part.cpu().numpy() for part in parts]
    kept = ((label > 0) & (first <= last)).cpu().numpy()
    return [Candidates(*(array[row, keep] for array in arrays)) for row, keep in enumerate(kept)]


def are_used_up(slots: Slots, crowd: int) -> list[bool]:
    """Tell for each window whether it may hold more entities than its prompts have named.

    Either nearly every prompt has an answer of its own, or the window is crowded. Prompts learn
    to share out only as many entities as training sentences hold, and waver between any more.

    crowd: The number of likely starts from which one that no prompt is sure of counts as missed.
    """
    answers = torch.stack([part.argmax(-1) for part in (slots.types, slots.starts, slots.ends)], -1)
    live = answers[..., 0] > 0
    repeated = (answers[:, :, None] == answers[:, None]).all(-1).tril(-1).any(-1)
    all_taken = (live & ~repeated).sum(1) >= usable_prompts(live.shape[1])
    votes = (1 - slots.types.softmax(-1)[..., :1]) * slots.starts.sigmoid()
    likely, sure = votes.sum(1) > 0.1, votes.amax(1) >= 0.9
    return (all_taken | ((likely.sum(1) >= crowd) & (likely & ~sure).any(1))).tolist()
