"""The layers that type a mention from its vector."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, one_hot

from .losses import choice_loss, type_loss, type_probabilities
from .spans import N_BUCKETS, bucket
from .surface import start_small


class Classifier(nn.Module):
    """A hidden layer, then a logit for each label.

    activation: With `tanh`, and as wide as its input, the hidden layer is BERT's pooler.
    rejects: Have a "not an entity" class, against which the logits are log-odds.
    multilabel: If it rejects, score each label on its own.
    """

    def __init__(
        self,
        *,
        input_width: int,
        width: int,
        n_labels: int,
        activation: Literal["tanh", "gelu"],
        rejects: bool,
        multilabel: bool,
    ) -> None:
        super().__init__()
        self.rejects, self.multilabel = rejects, multilabel
        self.hidden = start_small(nn.Linear(input_width, width))
        self.activation = nn.Tanh() if activation == "tanh" else nn.GELU()
        self.dropout = nn.Dropout()
        self.output = start_small(nn.Linear(width, n_labels))

    def label_rows(self) -> dict[str, Tensor]:
        return {"output": torch.arange(self.output.out_features)[:, None]}

    def classify(self, states: Tensor, spans: Tensor) -> Tensor:
        """Type spans from their words' states, as `pool` takes them. An entry point."""
        return self.predict(pool(states, spans))

    def forward(self, vectors: Tensor) -> Tensor:
        """Turn (mentions, width) vectors into (mentions, labels) logits."""
        return self.output(self.dropout(self.activation(self.hidden(vectors))))

    def predict(self, vectors: Tensor) -> Tensor:
        """Give each label's probability or, unless it rejects, the best label's alone."""
        logits = self(vectors)
        if self.rejects:
            return type_probabilities(logits, multilabel=self.multilabel)
        return logits.softmax(-1) * one_hot(logits.argmax(-1), logits.shape[-1])

    def loss(self, vectors: Tensor, labels: Tensor, label_mask: Tensor) -> Tensor:
        """Give the loss for each entity. A mention with no True in `labels` is a near miss."""
        logits, n_entities = self(vectors), labels.float().sum(-1).clamp(max=1).sum().clamp(min=1)
        if self.rejects:
            loss = type_loss(logits, labels, multilabel=self.multilabel, label_mask=label_mask)
            return loss / n_entities
        return choice_loss(logits, labels) / n_entities


def pooled_width(state_width: int) -> int:
    return 4 * state_width + N_BUCKETS


def pool(states: Tensor, spans: Tensor) -> Tensor:
    """Describe spans by their first word, last word, mean, maximum and length.

    states (words, width): One vector per word.
    spans (spans, 2): Starts and exclusive ends.
    """
    first, last = spans[:, 0], spans[:, 1] - 1
    lengths = last + 1 - first
    offsets = lengths.cumsum(0) - lengths
    shifts = (first - offsets).repeat_interleave(lengths)
    inside = torch.arange(shifts.shape[0], device=spans.device) + shifts
    parts = [states.index_select(0, first), states.index_select(0, last)]
    parts += [embedding_bag(inside, states, offsets, mode=mode) for mode in ("mean", "max")]
    return torch.cat([*parts, one_hot(bucket(last - first), N_BUCKETS).to(states)], -1)
