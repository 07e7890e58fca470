"""The padded batches that the networks read. Inside `nn`, a span's end is its last word."""

from typing import NamedTuple

from torch import Tensor


class Words(NamedTuple):
    """Windows of word states.

    states (windows, words, width): One vector per word.
    sentences (windows, words): Each word's sentence, numbered in order; -1 on padding.
    owned (windows): Spans start within this many leading words. The rest are there so that
        a span can end beyond them, and belong to the next window.
    """

    states: Tensor
    sentences: Tensor
    owned: Tensor


class Gold(NamedTuple):
    """The distinct gold spans of each window.

    spans (windows, spans, 2): First and last word.
    labels (windows, spans, labels): True for each label of the span. Padding has none.
    unannotated (windows, words, labels): True where an entity of the label may start and yet be
        missing from the gold. None if there is no such place.
    refuted (windows, first words, last words): With that, the chance that an entity there would
        have an annotated label, so that its absence counts against it. It is 0 up to a half.
    """

    spans: Tensor
    labels: Tensor
    unannotated: Tensor | None = None
    refuted: Tensor | None = None

    @property
    def mask(self) -> Tensor:
        return self.labels.any(-1)
