"""Losses that take plain logits and targets."""

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from .spans import fill_padding


def type_probabilities(logits: Tensor, *, multilabel: bool) -> Tensor:
    """Turn (..., labels) log-odds against nil into probabilities, nil left out."""
    return logits.sigmoid() if multilabel else pad(logits, (1, 0)).softmax(-1)[..., 1:]


def type_loss(logits: Tensor, labels: Tensor, *, multilabel: bool) -> Tensor:
    """Sum the negative log-likelihood of the prompts' types.

    logits (prompts, labels): Log-odds against nil.
    labels (prompts, labels): True on each right label. A row with none is nil.
    multilabel: Score each label on its own. Otherwise labels compete, and a span that has
        several is right with any one of them.
    """
    if multilabel:
        return binary_cross_entropy_with_logits(logits, labels.to(logits), reduction="sum")
    targets = pad(labels, (1, 0))
    targets[:, 0] = ~labels.any(-1)
    return choice_loss(pad(logits, (1, 0)), targets)


def choice_loss(logits: Tensor, right: Tensor) -> Tensor:
    """Sum the cross-entropy of (rows, choices) logits, where any choice marked True is right."""
    return -fill_padding(logits.log_softmax(-1), right).logsumexp(-1).sum()


def dice_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """One minus the mean, over the labels, of each one's Dice coefficient in this batch.

    A label that the batch lacks counts as 0, so the loss levels off near their share.

    logits (mentions, labels): Each goes through a sigmoid of its own.
    labels (mentions, labels): True on each right label.
    """
    scores = logits.sigmoid()
    shared = 2 * (scores * labels).sum(0) + 1e-8
    return 1 - (shared / (labels.sum(0) + scores.sum(0) + 1e-8)).mean()
