"""The loss of Split-NER's classifier (Arora and Park 2023)."""

from torch import Tensor


def dice_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """One minus the mean, over the labels, of each one's Dice coefficient in this batch.

    A label that the batch lacks counts as 0, so the loss levels off near their share.

    logits (mentions, labels): Each goes through a sigmoid of its own.
    labels (mentions, labels): True on each right label.
    """
    scores = logits.sigmoid()
    shared = 2 * (scores * labels).sum(0) + 1e-8
    return 1 - (shared / (labels.sum(0) + scores.sum(0) + 1e-8)).mean()
