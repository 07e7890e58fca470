"""The padded batches of the default networks. Inside `nn`, a span's end is its last word."""

from typing import NamedTuple

from torch import Tensor


class Windows(NamedTuple):
    """Windows of words.

    states (windows, words, width): One vector per word.
    sentences (windows, words): Each word's sentence, numbered in order; -1 on padding.
    owned (windows): Spans start within this many leading words. The rest are there so that
        a span can end beyond them, and belong to the next window.
    lengths (sentences): The words of each sentence, through all the windows.
    """

    states: Tensor
    sentences: Tensor
    owned: Tensor
    lengths: Tensor


class Targets(NamedTuple):
    """The distinct gold spans of each window.

    spans (windows, spans, 2): First and last word.
    labels (windows, spans, labels): True for each label of the span, or else a teacher's
        probability of it. Padding has none.
    label_mask (windows, words, labels): True where the gold has every entity of the label that
        starts there. None if it has them everywhere.
    negative_weights (windows, first words, last words): With a label mask, the chance that an
        entity there would have an annotated label, so that its absence counts against it.
    in_gap (windows, spans, `MAX_COVER`): For a network that finds discontinuous entities, True on
        the words that each leaves out, from its first on. Entities that differ only in these have
        a span each.
    """

    spans: Tensor
    labels: Tensor
    label_mask: Tensor | None = None
    negative_weights: Tensor | None = None
    in_gap: Tensor | None = None

    @property
    def mask(self) -> Tensor:
        return self.labels.any(-1)

    @property
    def probabilities(self) -> Tensor:
        """The chance that each of the (windows, spans) is an entity."""
        return self.labels.float().sum(-1).clamp(max=1)


Found = tuple[Tensor, ...]
"""(windows, spans, ...): The first and last word of each span, its scores, and a mask.

A network that finds discontinuous entities adds the logits of its `GapHead`.
"""
