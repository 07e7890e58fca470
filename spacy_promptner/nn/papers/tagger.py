"""The flat detector's layers, which follow the encoder."""

from collections.abc import Hashable, Sequence
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn

from ..surface import Surface, start_small


class Tagger(nn.Module):
    """Tag each piece from its state, its characters and its pattern."""

    def __init__(
        self, *, input_width: int, n_tags: int, surface: dict[str, Any], typed: bool = False
    ) -> None:
        super().__init__()
        self.typed = typed
        self.surface = Surface(**surface)
        self.dropout = nn.Dropout()
        self.output = start_small(nn.Linear(input_width + self.surface.width, n_tags))

    def label_rows(self, labels: Sequence[str]) -> dict[str, Sequence[Hashable]]:
        return {"output": ["O", *product(labels if self.typed else [""], "BIE")]}

    def forward(self, states: Tensor, texts: Sequence[str], lengths: Sequence[int]) -> Tensor:
        """Take the pieces of sequences of these lengths, one after another and unpadded.

        RETURNS (pieces, tags): Logits.
        """
        return self.output(self.dropout(torch.cat([states, *self.surface(texts, lengths)], -1)))
