"""A side task for training: which words open, close and lie in an entity of each label."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import product

import numpy
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid

_PRIOR_LOGIT = -4.0  # few words have a given tag
_ROLES = ("first", "last", "inside")


class WordTags(nn.Module):
    """One linear layer on the encoder's states, so that every word teaches it the labels.

    The span losses teach labels only at the few spans that are proposed.

    added: The labels that were learned on a frozen encoder. Prediction runs this layer for them.
    """

    def __init__(
        self, input_width: int, n_labels: int, weight: float, added: Sequence[int] = ()
    ) -> None:
        super().__init__()
        self.weight, self.added = weight, list(added)
        self.output = nn.Linear(input_width, len(_ROLES) * n_labels)

    def forward(self, states: Tensor) -> Tensor:
        """RETURNS (words, roles, labels): Logits, for (words, width) states."""
        return self.output(states).unflatten(1, (len(_ROLES), -1)) + _PRIOR_LOGIT

    def loss(
        self,
        states: Tensor,
        entities: Iterable[tuple[int, int, int]],
        unannotated: Tensor | None = None,
    ) -> Tensor:
        """RETURNS: The binary cross-entropy of all the tags, summed and weighted.

        entities: The first word, last word and label of each.
        unannotated (words, labels): True where the gold may lack a tag.
        """
        logits = self(states)
        tags = numpy.zeros(logits.shape, "float32")
        for first, last, label in entities:
            tags[first, 0, label] = tags[last, 1, label] = tags[first : last + 1, 2, label] = 1
        targets = torch.from_numpy(tags).to(logits)
        known = None if unannotated is None else targets.maximum(~unannotated[:, None])
        loss = binary_cross_entropy_with_logits(logits, targets, known, reduction="sum")
        return self.weight * loss

    def trust(self, states: Tensor) -> Tensor:
        """RETURNS (words, labels): A factor for the score of a span that ends on the word.

        The span layers were shaped for the old labels, and give an added one to many a span
        that is merely none of those. The tags read the words themselves.
        """
        closes = self(states)[:, 1].sigmoid()
        factors = torch.ones_like(closes)
        factors[:, self.added] = closes[:, self.added]
        return factors

    @torch.no_grad()
    def edge_types(self, states: Tensor) -> Tensor:
        """RETURNS (words, 2, labels): How likely each label is, if an entity opens or closes."""
        return logsigmoid(self(states)[:, :2]).softmax(-1)


def tag_rows(tags: WordTags | None, labels: Sequence[str]) -> dict[str, Sequence[Hashable]]:
    """The `label_rows` of a module's `tags`."""
    return {} if tags is None else {"tags.output": list(product(_ROLES, labels))}
