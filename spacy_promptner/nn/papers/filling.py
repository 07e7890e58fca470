"""Template filling (Shen et al. 2023, §3.4): which prompt learns which entity, and the loss."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot, pad

from ..matching import match
from ..spans import fill_padding
from .template import Slots

Filling = Literal["one-to-many", "one-to-one", "static"]
_SURE = 0.5


def usable_prompts(n_prompts: int) -> int:
    """How many prompts one-to-many filling gives an entity. The other tenth learns nil."""
    return max(n_prompts * 9 // 10, 1)


@torch.no_grad()
def fill(
    slots: Slots,
    gold: Sequence[Tensor],
    filling: Filling,
    label_mask: Tensor | None = None,
    multilabel: bool = False,
) -> Tensor:
    """Give each prompt its target.

    gold: For each window (entities, 3), in text order and at most one for each prompt: first
        word, last word and label, counted from 1.
    label_mask (windows, labels): A prompt that predicts a label which is False here may be right,
        so it is the last to be given another entity. If it gets none and is sure, it learns its
        own answer, or the other entities would pull its boundaries away.
    multilabel: A span may have two labels. If not, such a prompt is wrong on a gold span.
    RETURNS (windows, prompts, 3): The same for each prompt, and zeros for a nil one.
    """
    n_windows, n_prompts = slots.types.shape[:2]
    types = slots.types.softmax(-1).cpu()
    starts, ends = slots.starts.sigmoid().cpu(), slots.ends.sigmoid().cpu()
    peaks = zip(*(part.max(-1) for part in (starts, ends, types)), strict=True)
    scores, answers = (torch.stack(parts, -1) for parts in peaks)
    busy = torch.zeros(n_windows, n_prompts, dtype=torch.bool)
    if label_mask is not None:
        busy = pad(~label_mask.cpu(), (1, 0)).gather(1, answers[..., 2])
    targets = torch.zeros(n_windows, n_prompts, 3, dtype=torch.long)
    for i, entities in enumerate(gold):
        if not multilabel:
            busy[i] &= ~(answers[i, :, None, :2] == entities[:, :2]).all(-1).any(-1)
        if filling == "static" or not len(entities):
            targets[i, : len(entities)] = entities
            continue
        if filling == "one-to-many":
            n_free = usable_prompts(n_prompts) - int(busy[i].sum())
            copies = torch.arange(max(n_free, len(entities)))
            entities = entities[copies % len(entities)]
        first, last, label = entities.unbind(-1)
        cost = -(types[i][:, label] + starts[i][:, first] + ends[i][:, last]) + busy[i, :, None]
        prompts, taken = map(torch.from_numpy, match(cost.numpy()))
        targets[i, prompts] = entities[taken]
    held = busy & (targets[..., 2] == 0) & (scores.amin(-1) > _SURE)
    held &= answers[..., 0] <= answers[..., 1]
    targets[held] = answers[held]
    return targets.to(slots.types.device)


def filling_loss(
    groups: Sequence[tuple[Slots, Tensor]], label_mask: Tensor | None = None
) -> Tensor:
    """Twice the type loss plus twice the boundary loss, over all the groups of one batch.

    groups: Predictions, with the targets that `fill` gave them.
    label_mask (windows, labels): Through all the groups. A label that is False is as right as nil.
    """
    labels = torch.cat([targets[..., 2] for _, targets in groups])
    types = torch.cat([slots.types for slots, _ in groups])
    is_nil, n_matched = labels == 0, int(labels.count_nonzero())
    right = one_hot(labels, types.shape[-1]).bool()
    if label_mask is not None:
        right |= is_nil[..., None] & pad(~label_mask, (1, 0))[:, None]
    nil_weight = n_matched / int(is_nil.sum()) if 0 < n_matched < labels.numel() else 1.0
    losses = -fill_padding(types.log_softmax(-1), right).logsumexp(-1)
    return 2 * torch.where(is_nil, nil_weight * losses, losses).mean() + boundary_loss(groups)


def boundary_loss(groups: Sequence[tuple[Slots, Tensor]]) -> Tensor:
    """The part of `filling_loss` that locates, which is all that a warm-up trains."""
    losses = []
    for slots, targets in groups:
        counted = (targets[..., 2:] > 0) & slots.mask[:, None]
        for side, logits in enumerate((slots.starts, slots.ends)):
            wanted = one_hot(targets[..., side], logits.shape[-1]).to(logits)
            losses.append(
                binary_cross_entropy_with_logits(logits[counted], wanted[counted], reduction="sum")
            )
    n_matched = sum(int(targets[..., 2].count_nonzero()) for _, targets in groups)
    return 2 * torch.stack(losses).sum() / max(n_matched, 1)
