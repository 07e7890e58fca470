"""A side task: which words open, close and lie in an entity of each label."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid

_PRIOR_LOGIT = -4.0  # few words have a given tag


class WordTags(nn.Module):
    """One linear layer on the word states, so that every word teaches the encoder the labels.

    The span losses teach labels only at the few spans that are proposed.
    """

    def __init__(self, input_width: int, n_labels: int, weight: float) -> None:
        super().__init__()
        self.weight = weight
        self.output = nn.Linear(input_width, 3 * n_labels)

    def forward(self, states: Tensor) -> Tensor:
        """Turn (words, width) states into (words, roles, labels) logits."""
        return self.output(states).unflatten(1, (3, -1)) + _PRIOR_LOGIT

    def loss(self, logits: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """Sum and weigh the binary cross-entropy, where the mask is 1."""
        return self.weight * binary_cross_entropy_with_logits(logits, tags, mask, reduction="sum")


@torch.no_grad()
def negative_weights(label_mask: Tensor, logits: Tensor | None) -> Tensor:
    """Weigh each span as a negative, where some labels are not annotated.

    The proposer knows no types, so the tags of a span's two ends say which it would have.

    label_mask (windows, words, labels): True where the gold is complete.
    logits (windows, words, roles, labels): Those of the tags, if the network has them.
    RETURNS (windows, first words, last words): The chance that its label would be annotated.
    """
    if logits is None:
        return label_mask.all(-1, keepdim=True).float().expand(-1, -1, label_mask.shape[1])
    first, last = logsigmoid(logits[:, :, :2]).softmax(-1).clamp(min=1e-12).unbind(2)
    weights = 1 - (first * ~label_mask) @ last.mT / (first @ last.mT)
    # However small a push is, Adam makes it count once the other losses have vanished.
    return weights.where(weights > 0.5, 0.0)
