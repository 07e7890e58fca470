"""Template filling (Shen et al. 2023, §3.4): which prompt learns which entity, and the loss."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, one_hot

from ..matching import match
from .template import Slots

Filling = Literal["one-to-many", "one-to-one", "static"]


def usable_prompts(n_prompts: int) -> int:
    """How many prompts one-to-many filling gives an entity. The other tenth learns nil."""
    return max(n_prompts * 9 // 10, 1)


@torch.no_grad()
def fill(slots: Slots, gold: Sequence[Tensor], filling: Filling) -> Tensor:
    """Give each prompt its target.

    gold: For each window (entities, 3), in text order and at most one for each prompt: first
        word, last word and label, counted from 1.
    RETURNS (windows, prompts, 3): The same for each prompt, and zeros for a nil one.
    """
    n_windows, n_prompts = slots.types.shape[:2]
    types = slots.types.softmax(-1).cpu()
    starts, ends = slots.starts.sigmoid().cpu(), slots.ends.sigmoid().cpu()
    targets = torch.zeros(n_windows, n_prompts, 3, dtype=torch.long)
    for i, entities in enumerate(gold):
        if filling == "static" or not len(entities):
            targets[i, : len(entities)] = entities
            continue
        if filling == "one-to-many":
            copies = torch.arange(max(usable_prompts(n_prompts), len(entities)))
            entities = entities[copies % len(entities)]
        first, last, label = entities.unbind(-1)
        cost = -(types[i][:, label] + starts[i][:, first] + ends[i][:, last])
        prompts, taken = map(torch.from_numpy, match(cost.numpy()))
        targets[i, prompts] = entities[taken]
    return targets.to(slots.types.device)


def filling_loss(groups: Sequence[tuple[Slots, Tensor]]) -> Tensor:
    """Twice the type loss plus twice the boundary loss, over all the groups of one batch.

    groups: Predictions, with the targets that `fill` gave them.
    """
    labels = torch.cat([targets[..., 2].flatten() for _, targets in groups])
    types = torch.cat([slots.types.flatten(0, 1) for slots, _ in groups])
    n_matched = int(labels.count_nonzero())
    weights = types.new_ones(types.shape[1])
    if 0 < n_matched < len(labels):
        weights[0] = n_matched / (len(labels) - n_matched)
    type_loss = cross_entropy(types, labels, weights, reduction="sum") / len(labels)

    boundary_loss = types.new_zeros(())
    for slots, targets in groups:
        counted = (targets[..., 2:] > 0) & slots.mask[:, None]
        for side, logits in enumerate((slots.starts, slots.ends)):
            wanted = one_hot(targets[..., side], logits.shape[-1]).to(logits)
            boundary_loss = boundary_loss + binary_cross_entropy_with_logits(
                logits[counted], wanted[counted], reduction="sum"
            )
    return 2 * type_loss + 2 * boundary_loss / max(n_matched, 1)
