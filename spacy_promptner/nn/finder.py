"""What the two default span finders share: the vectors for whitespace, and the word tags."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from ..core.arrays import Inputs, Windows
from .word_tags import WordTags

InWindows = tuple[Tensor, ...]
"""(windows, spans, ...): The first and last word of each span, its scores, and a mask.

A network that finds discontinuous entities adds the logits of its `GapHead`.
"""


class WindowGold(NamedTuple):
    """The `Targets` of some windows, and what is known of the spans that they lack.

    label_mask (windows, words, labels): As in `Gold`.
    negative_weights (windows, first words, last words): With a label mask, the chance that an
        entity there would have an annotated label, so that its absence counts against it.
    """

    spans: Tensor
    labels: Tensor
    in_gap: Tensor | None = None
    label_mask: Tensor | None = None
    negative_weights: Tensor | None = None

    @property
    def mask(self) -> Tensor:
        return self.labels.any(-1)

    @property
    def probabilities(self) -> Tensor:
        """The chance that each of the (windows, spans) is an entity."""
        return self.labels.sum(-1, dtype=torch.float32).clamp(max=1)


class SpanFinder(nn.Module):
    """The layers that go from word states to scored spans.

    lstm_reads: Whole sentences, inside `word_features`; or as much of each as a window holds.
    """

    tags: WordTags | None
    lstm_reads: Literal["sentences", "windows"] | None

    def __init__(self, input_width: int, n_kinds: int) -> None:
        """n_kinds: Of whitespace."""
        super().__init__()
        self.whitespace = nn.Parameter(torch.zeros(n_kinds, input_width)) if n_kinds else None

    def word_features(self, states: Tensor, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """Add what the words look like to their (words, width) states.

        RETURNS: The new states, and those that the word tags are computed from.
        """
        raise NotImplementedError

    def score_windows(self, states: Tensor, windows: Windows) -> InWindows:
        """Find and score spans, given (windows, words, width) states."""
        raise NotImplementedError

    def window_loss(
        self, states: Tensor, windows: Windows, gold: WindowGold
    ) -> tuple[Tensor, InWindows | None]:
        """Sum the loss of some windows. Also give their spans, if a later stage needs them."""
        raise NotImplementedError

    def label_rows(self) -> dict[str, Tensor]:
        """Name the layers that depend on the labels, each with its (labels, rows) outputs."""
        if self.tags is None:
            return {}
        return {"tags.output": torch.arange(self.tags.output.out_features).view(3, -1).T}
