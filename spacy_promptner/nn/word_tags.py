"""A side task for training: which words open, close and lie in an entity of each label."""

from collections.abc import Iterable

import numpy
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

_PRIOR_LOGIT = -4.0  # few words have a given tag


class WordTags(nn.Module):
    """One linear layer on the encoder's states, so that every word teaches it the labels.

    The span losses teach labels only at the few spans that are proposed. Prediction never
    runs this layer.
    """

    def __init__(self, input_width: int, n_labels: int, weight: float) -> None:
        super().__init__()
        self.weight = weight
        self.output = nn.Linear(input_width, 3 * n_labels)

    def loss(self, states: Tensor, entities: Iterable[tuple[int, int, int]]) -> Tensor:
        """RETURNS: The binary cross-entropy of all the tags, summed and weighted.

        states (words, width): One vector per word.
        entities: The first word, last word and label of each.
        """
        logits = self.output(states).unflatten(1, (3, -1)) + _PRIOR_LOGIT
        tags = numpy.zeros(logits.shape, "float32")
        for first, last, label in entities:
            tags[first, 0, label] = tags[last, 1, label] = tags[first : last + 1, 2, label] = 1
        targets = torch.from_numpy(tags).to(logits)
        return self.weight * binary_cross_entropy_with_logits(logits, targets, reduction="sum")
