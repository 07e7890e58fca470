"""The nested detector's layers: the span proposer, on word states and surface features."""

from collections.abc import Hashable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from .inputs import Gold, Words
from .lstm import SentenceLSTM
from .proposer import Proposer
from .spans import pick, top
from .surface import Surface
from .word_tags import WordTags, tag_rows

_MAX_SPANS_PER_WORD = 2


class NestedDetector(nn.Module):
    def __init__(
        self,
        *,
        input_width: int,
        width: int,
        lstm: bool,
        surface: dict[str, Any],
        n_labels: int,
        tagging: float,
        added: Sequence[int] = (),
    ) -> None:
        super().__init__()
        self.dropout = nn.Dropout()
        self.surface = Surface(**surface)
        self.resize = nn.Linear(self.surface.width, input_width) if self.surface.width else None
        self.lstm = SentenceLSTM(input_width) if lstm else None
        self.proposer = Proposer(input_width, width)
        self.tags = WordTags(input_width, n_labels, tagging, added) if tagging else None

    def label_rows(self, labels: Sequence[str]) -> dict[str, Sequence[Hashable]]:
        return tag_rows(self.tags, labels)

    def enrich(self, states: Tensor, texts: Sequence[str], lengths: Sequence[int]) -> Tensor:
        """Add the features and the LSTM's output to the (words, width) states of sentences."""
        if self.resize is not None:
            states = states + self.resize(torch.cat(self.surface(texts, lengths), -1))
        states = self.dropout(states)
        return states if self.lstm is None else states + self.lstm.gather(states, lengths)

    def forward(
        self, words: Words, floor: float, gold: Gold | None = None
    ) -> tuple[tuple[Tensor, Tensor, Tensor], Tensor]:
        """Find the spans whose probability is above the floor, up to two for each word.

        RETURNS: Their (windows, spans, ...) first and last words, probability and mask; the loss.
        """
        proposals = self.proposer(words, gold)
        scores = proposals.logits.detach().sigmoid()
        likely = proposals.mask & (scores > floor)
        chosen, mask = top(scores, likely, _MAX_SPANS_PER_WORD * words.owned)
        found = pick(proposals.spans, chosen), pick(scores, chosen)[..., None], mask
        return found, proposals.loss
