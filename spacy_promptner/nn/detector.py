"""`splitner`'s nested detector: the span proposer, on word states and surface features."""

from typing import Any

import torch
from torch import Tensor, nn

from .inputs import Found, Targets, Windows
from .lstm import SentenceLSTM
from .network import SpanNetwork
from .proposer import Proposals, Proposer
from .spans import pick, top
from .surface import Surface
from .word_tags import WordTags

_MAX_SPANS_PER_WORD = 2


class NestedDetector(SpanNetwork):
    def __init__(
        self,
        *,
        input_width: int,
        width: int,
        lstm: bool,
        surface: dict[str, Any],
        n_labels: int,
        tagging: float,
        n_gaps: int = 0,
    ) -> None:
        super().__init__(input_width, n_gaps)
        self.dropout = nn.Dropout()
        self.surface = Surface(**surface)
        self.resize = nn.Linear(self.surface.width, input_width) if self.surface.width else None
        self.lstm = SentenceLSTM(input_width) if lstm else None
        self.proposer = Proposer(input_width, width)
        self.tags = WordTags(input_width, n_labels, tagging) if tagging else None

    def word_features(
        self, states: Tensor, gaps: Tensor, *spellings: Tensor
    ) -> tuple[Tensor, Tensor]:
        states = self.add_gaps(states, gaps)
        tags = self.tag(states)
        if self.resize is not None:
            states = states + self.resize(torch.cat(self.surface(*spellings), -1))
        states = self.dropout(states)
        return states if self.lstm is None else states + self.lstm(states, spellings[-1]), tags

    def score_windows(self, *inputs: Tensor) -> Found:
        windows = Windows(*inputs)
        return _likeliest(self.proposer(windows), windows)

    def span_loss(self, windows: Windows, targets: Targets) -> tuple[Tensor, Found]:
        proposals = self.proposer(windows, targets)
        return proposals.loss, _likeliest(proposals, windows)


def _likeliest(proposals: Proposals, windows: Windows) -> Found:
    scores = proposals.logits.detach().sigmoid()
    chosen, mask = top(scores, proposals.mask, _MAX_SPANS_PER_WORD * windows.owned)
    return pick(proposals.spans, chosen), pick(scores, chosen)[..., None], mask
