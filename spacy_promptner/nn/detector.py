"""`splitner`'s nested detector: the span proposer, on word states and surface features."""

from typing import Any

import torch
from torch import Tensor, nn

from ..core.arrays import Inputs, Windows
from .finder import InWindows, SpanFinder, WindowGold
from .lstm import SentenceLSTM
from .proposer import Proposals, Proposer
from .spans import bound, pick, top
from .surface import Surface, add_whitespace
from .word_tags import WordTags

_MAX_SPANS_PER_WORD = 2


class NestedDetector(SpanFinder):
    def __init__(
        self,
        *,
        input_width: int,
        width: int,
        lstm: bool,
        surface: dict[str, Any],
        n_labels: int,
        tagging: float,
        n_whitespace: int = 0,
    ) -> None:
        super().__init__(input_width, n_whitespace)
        self.dropout = nn.Dropout()
        self.surface = Surface(**surface)
        self.resize = nn.Linear(self.surface.width, input_width) if self.surface.width else None
        self.lstm = SentenceLSTM(input_width) if lstm else None
        self.lstm_reads = "sentences" if lstm or surface["patterns"] else None
        self.proposer = Proposer(input_width, width)
        self.tags = WordTags(input_width, n_labels, tagging) if tagging else None

    def word_features(self, states: Tensor, inputs: Inputs) -> tuple[Tensor, Tensor]:
        states = tagged = add_whitespace(states, self.whitespace, inputs.whitespace)
        if self.resize is not None:
            features = self.surface(inputs.spellings, inputs.steps, inputs.is_fixed)
            states = states + self.resize(torch.cat(features, -1))
        states = self.dropout(states)
        return states if self.lstm is None else states + self.lstm(states, inputs.steps), tagged

    def score_windows(self, states: Tensor, windows: Windows) -> InWindows:
        return _likeliest(self.proposer(states, windows), windows)

    def window_loss(
        self, states: Tensor, windows: Windows, gold: WindowGold
    ) -> tuple[Tensor, InWindows]:
        proposals = self.proposer(states, windows, gold)
        return proposals.loss, _likeliest(proposals, windows)


def _likeliest(proposals: Proposals, windows: Windows) -> InWindows:
    scores, counts = proposals.logits.detach().sigmoid(), _MAX_SPANS_PER_WORD * windows.owned
    chosen, mask = top(scores, proposals.mask, counts, bound(windows, _MAX_SPANS_PER_WORD))
    return pick(proposals.spans, chosen), scores.gather(1, chosen)[..., None], mask
