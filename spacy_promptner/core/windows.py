"""How a text of any length is cut into windows, and how those are grouped with little padding."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy
from numpy.typing import ArrayLike, NDArray

from .arrays import Steps

Ints = NDArray[numpy.int64]

WINDOW_WORDS = 256
"""The most words that a span window answers for, and that an LSTM's sentence has."""
GPU_SCALE = 8.0
"""How many times as much a GPU gets in one call as a CPU does, until its memory runs out."""


class Window(NamedTuple):
    """A range of words to read, and the core within it that this window answers for.

    The cores of a text's windows hold each of its words exactly once. In an array, a row of four
    numbers stands for a window.
    """

    start: int
    end: int
    core_start: int
    core_end: int


def listed(windows: Ints) -> list[Window]:
    return list(map(Window._make, windows.tolist()))


def encoder_windows(offsets: ArrayLike, sentence_starts: ArrayLike, limit: int) -> Ints:
    """Give each sentence a window, or several that overlap if it exceeds the limit.

    Those are half as long. Such a sentence is often a list or unpunctuated text, which an
    encoder tuned on ordinary sentences reads better in stretches of an ordinary length.

    offsets: What counts towards the limit before each word, and after the last. A word above the
        limit stands alone.
    """
    offsets = numpy.asarray(offsets)
    windows = _whole(numpy.append(sentence_starts, len(offsets) - 1))
    is_long = offsets[windows[:, 1]] - offsets[windows[:, 0]] > limit
    if not is_long.any():
        return windows
    before = offsets.tolist()
    cut = (_overlapping(before, a, b, limit // 2) for a, b in windows[is_long, :2].tolist())
    return _merged(windows[~is_long], [window for own in cut for window in own])


def _overlapping(offsets: list[int], first: int, last: int, size: int) -> Iterator[Window]:
    margin, core = size // 6, first
    while core < last:
        start = bisect_left(offsets, offsets[core] - margin, first, core)
        if offsets[core + 1] - offsets[start] > size:
            start = core
        end = max(bisect_right(offsets, offsets[start] + size, core, last + 1) - 1, core + 1)
        core_end = end
        if end < last:
            core_end = bisect_left(offsets, offsets[end] - margin, core + 1, end)
        yield Window(start, end, core, core_end)
        core = core_end


def span_windows(bounds: ArrayLike, sentence_starts: ArrayLike, size: int, reach: int) -> Ints:
    """Pack a text's sentences into cores of up to `size` words, and read `reach` words past each.

    Every span of up to `reach` words lies whole in the window whose core it starts in.

    bounds: The words before each text, and after the last.
    """
    windows = _whole(bounds)
    is_long = windows[:, 1] - windows[:, 0] > size
    if not is_long.any():
        return windows
    starts, cut = numpy.asarray(sentence_starts).tolist(), []
    for start, last in windows[is_long, :2].tolist():
        while start < last:
            end = min(start + size, last)
            boundary = starts[bisect_right(starts, end) - 1]
            if end < last and boundary > start:
                end = boundary
            cut.append(Window(start, min(end + reach, last), start, end))
            start = end
    return _merged(windows[~is_long], cut)


def passage_starts(offsets: Ints, bounds: Ints, sentence_starts: Ints, size: int) -> Ints:
    """Group each text's sentences into passages of like length, and give their first words.

    No passage runs past a clean cut between two span windows, so a text has the same passages
    whether it is read whole or in sections.

    offsets: What counts towards the `size` before each word, and after the last.
    bounds: The words before each text, and after the last.
    """
    cores = span_windows(bounds, sentence_starts, WINDOW_WORDS, 0)[:, 2]
    edges = numpy.append(sentence_starts, bounds[-1])
    walls = numpy.append(numpy.isin(sentence_starts, cores).nonzero()[0], len(sentence_starts))
    before, opens = offsets[edges].tolist(), walls[:-1].tolist()
    is_long = numpy.diff(offsets[edges[walls]]) > size
    for first, last in zip(walls[:-1][is_long].tolist(), walls[1:][is_long].tolist(), strict=True):
        while last - first > 1 and (left := before[last] - before[first]) > size:
            even = bisect_left(before, before[first] + left / -(-left // size), first + 1, last - 1)
            first = max(even - (before[even] - before[first] > size), first + 1)
            opens.append(first)
    return edges[sorted(opens)]


def _whole(bounds: ArrayLike) -> Ints:
    """Give a window for each stretch between two bounds, unless it is empty."""
    bounds = numpy.asarray(bounds, "int64")
    windows = numpy.array([bounds[:-1], bounds[1:]] * 2).T
    return windows[bounds[:-1] < bounds[1:]]


def _merged(windows: Ints, others: Sequence[Window]) -> Ints:
    windows = numpy.concatenate([windows, others])
    return windows[windows[:, 2].argsort()]


def batch_by_size(
    sizes: ArrayLike, budget: int, *, waste: int, scale: float = 1.0
) -> Iterator[Ints]:
    """Group indices by size, largest first, so that a padded batch holds at most `budget` items.

    waste: The padding at which it pays to start another batch.
    scale: A factor for the budget. Above 1 it is a GPU's, where a call costs more than padding.
    """
    budget, sizes = round(scale * budget), numpy.asarray(sizes, "int64")
    waste = max(waste, budget // 10) if scale > 1 else waste
    order = (-sizes).argsort(kind="stable")
    while len(order) > 1:
        longest = sizes[order[0]]
        padding = (longest - sizes[order[: max(budget // max(longest, 1), 1)]]).cumsum()
        count = padding.searchsorted(waste, "right")
        yield order[:count]
        order = order[count:]
    if len(order):
        yield order


def pack_rows(
    firsts: Ints, lengths: Ints, n_steps: int, round_rows: Callable[[int], int] = int
) -> Steps:
    """Lay sentences out for an LSTM. The `cells` are those of each sentence's words in turn.

    firsts, lengths (sentences): The number of each one's first word, and how many it has.
    """
    ends = (lengths + 1).cumsum()
    starts, openers = ends - lengths - 1, [0]
    fitting = ends.searchsorted(starts + n_steps + 1, "right").tolist()
    while (following := fitting[openers[-1]]) < len(fitting):
        openers.append(following)
    rows = numpy.searchsorted(openers, numpy.arange(len(lengths)), "right") - 1
    n_rows, within = round_rows(len(openers)), counted(lengths)
    cells = ((starts - starts[openers][rows]) * n_rows + rows).repeat(lengths) + within * n_rows
    words = numpy.full(n_steps * n_rows, -1)
    words[cells] = firsts.repeat(lengths) + within
    return Steps(words.reshape(n_steps, n_rows), cells)


def counted(lengths: Ints) -> Ints:
    """Count from 0 within each of several runs: [2, 3] gives [0, 1, 0, 1, 2]."""
    starts = (lengths.cumsum() - lengths).repeat(lengths)
    return numpy.arange(len(starts)) - starts


def power_of_two(size: int, least: int = 1) -> int:
    return 1 << (max(int(size), least) - 1).bit_length()
