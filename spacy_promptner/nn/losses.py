"""Losses that take plain logits and targets."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, pad, softplus

from .spans import fill_padding


def type_probabilities(logits: Tensor, *, multilabel: bool) -> Tensor:
    """Turn (..., labels) log-odds against nil into probabilities, nil left out."""
    return logits.sigmoid() if multilabel else pad(logits, (1, 0)).softmax(-1)[..., 1:]


def type_loss(
    logits: Tensor, labels: Tensor, *, multilabel: bool, label_mask: Tensor | None = None
) -> Tensor:
    """Give the negative log-likelihood of each prompt's type.

    logits (..., labels): Log-odds against nil.
    labels (..., labels): True on each right label. A row with none is nil. Floats are a
        teacher's probabilities, and what they leave is nil's.
    multilabel: Score each label on its own. Otherwise labels compete, and a span that has
        several is right with any one of them.
    label_mask (..., labels): False on labels that may be right although the gold lacks them.
    """
    if multilabel:
        known = None if label_mask is None else ((labels > 0) | label_mask).to(logits)
        each = binary_cross_entropy_with_logits(logits, labels.to(logits), known, reduction="none")
        return each.sum(-1)
    if labels.is_floating_point():
        log_p = pad(logits, (1, 0)).log_softmax(-1)
        labels = labels / labels.sum(-1, keepdim=True).clamp(min=1)
        unknown = torch.zeros_like(labels, dtype=torch.bool) if label_mask is None else ~label_mask
        nil = fill_padding(log_p, pad(unknown, (1, 0), value=True)).logsumexp(-1)
        return -(labels * log_p[..., 1:]).sum(-1) - (1 - labels.sum(-1)) * nil
    is_nil = ~labels.any(-1, keepdim=True)
    right = labels if label_mask is None else labels | (is_nil & ~label_mask)
    return choice_loss(pad(logits, (1, 0)), torch.cat([is_nil, right], -1))


def absence_loss(logits: Tensor, weights: Tensor | None) -> Tensor:
    """For each span that the gold lacks, give -log(1 - weight * sigmoid(logit))."""
    if weights is None:
        return softplus(logits)
    return softplus(logits) - softplus(logits + torch.log1p(-weights))


def choice_loss(logits: Tensor, right: Tensor) -> Tensor:
    """Give the cross-entropy of (..., choices) logits, where any choice marked True is right."""
    return -fill_padding(logits.log_softmax(-1), right).logsumexp(-1)
