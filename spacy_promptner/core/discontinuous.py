"""Which words of a covering span belong to its entity, as a chain of choices."""

import numpy
from numpy.typing import NDArray

from .entities import Gaps

MAX_COVER = 64
"""The most words, gaps included, of a discontinuous entity that a model can learn or find."""
MAX_SHARING = 4
"""The most entities with one covering span that a model can learn or find."""


def mark_gaps(gaps: Gaps) -> NDArray[numpy.bool_]:
    """Mark the (`MAX_COVER`) words that lie in a gap. Both count from a span's start."""
    in_gap = numpy.zeros(MAX_COVER, "bool")
    for start, end in gaps:
        in_gap[start:end] = True
    return in_gap


def best_gaps(
    logits: NDArray[numpy.float32], widths: NDArray[numpy.int64]
) -> tuple[NDArray[numpy.object_], NDArray[numpy.float32]]:
    """Find each span's likeliest gaps, by Viterbi's algorithm. Its two ends are in no gap.

    logits (spans, `MAX_COVER`, 2): The log-odds that a word is in a gap, if the word before it is
        not, and if it is.
    RETURNS: The gaps of each span, counted from its start, and their probability.
    """
    n_inner = numpy.where(widths > MAX_COVER, 0, widths - 2)
    n_steps, rows = int(n_inner.max(initial=0)), numpy.arange(len(widths))
    odds = logits[:, 1 : n_steps + 1, :, None] * numpy.array([1, -1], "float32")
    costs = numpy.logaddexp(0, odds)  # (spans, words, the word before, this word)
    totals = numpy.tile(numpy.array([0, numpy.inf], "float32"), (len(widths), 1))
    before = numpy.zeros((n_steps, len(widths), 2), "int64")
    for step in range(n_steps):
        paths, is_inner = totals[:, :, None] + costs[:, step], (step < n_inner)[:, None]
        before[step] = numpy.where(is_inner, paths.argmin(1), [0, 1])
        totals = numpy.where(is_inner, paths.min(1), totals)
    state, in_gap = totals.argmin(1), numpy.zeros((len(widths), n_steps + 1), "bool")
    for step in reversed(range(n_steps)):
        in_gap[:, step + 1] = (state == 1) & (step < n_inner)
        state = before[step, rows, state]
    gaps = no_gaps(len(widths))
    for row in numpy.flatnonzero(in_gap.any(1)):
        edges = (numpy.diff(in_gap[row], append=False).nonzero()[0] + 1).tolist()
        gaps[row] = tuple(zip(edges[::2], edges[1::2], strict=True))
    return gaps, numpy.exp(-totals.min(1))


def no_gaps(n_spans: int) -> NDArray[numpy.object_]:
    gaps = numpy.empty(n_spans, "object")
    gaps.fill(())
    return gaps
