"""The flat detector's layers, which follow the encoder."""

from typing import Any

import torch
from torch import Tensor, nn

from ...core.arrays import Spellings
from ..surface import Surface, start_small


class Tagger(nn.Module):
    """Tag each piece from its state, its characters and its pattern."""

    def __init__(
        self, *, input_width: int, n_tags: int, surface: dict[str, Any], typed: bool
    ) -> None:
        super().__init__()
        self.typed = typed
        self.surface = Surface(**surface)
        self.dropout = nn.Dropout()
        self.output = start_small(nn.Linear(input_width + self.surface.width, n_tags))

    def label_rows(self) -> dict[str, Tensor]:
        rows = torch.arange(1, self.output.out_features).view(-1, 3)
        return {"output": rows} if self.typed else {}

    def forward(self, states: Tensor, spellings: Spellings, lengths: Tensor) -> Tensor:
        """Give the (pieces, tags) logits of unpadded sequences, which have these lengths."""
        return self.output(self.dropout(torch.cat([states, *self.surface(spellings, lengths)], -1)))
