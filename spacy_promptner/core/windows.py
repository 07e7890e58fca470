"""How a text of any length is cut into windows."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple


class Window(NamedTuple):
    """A range of words to read, and the core within it that this window answers for.

    The cores of a text's windows hold each of its words exactly once.
    """

    start: int
    end: int
    core_start: int
    core_end: int


def encoder_windows(sizes: Sequence[int], sentence_starts: list[int], limit: int) -> list[Window]:
    """Give each sentence a window, or several that overlap if it exceeds the limit.

    Those are half as long. Such a sentence is often a list or unpunctuated text, which an
    encoder tuned on ordinary sentences reads better in stretches of an ordinary length.

    sizes: What each word counts towards the limit. A word above the limit stands alone.
    """
    offsets = [0, *accumulate(sizes)]
    windows = []
    for first, last in pairwise([*sentence_starts, len(sizes)]):
        size = limit if offsets[last] - offsets[first] <= limit else limit // 2
        margin = size // 6
        core = first
        while core < last:
            start = bisect_left(offsets, offsets[core] - margin, first, core)
            if offsets[core + 1] - offsets[start] > size:
                start = core
            end = max(bisect_right(offsets, offsets[start] + size, core, last + 1) - 1, core + 1)
            core_end = end
            if end < last:
                core_end = bisect_left(offsets, offsets[end] - margin, core + 1, end)
            windows.append(Window(start, end, core, core_end))
            core = core_end
    return windows


def span_windows(n_words: int, sentence_starts: list[int], size: int, reach: int) -> list[Window]:
    """Pack sentences into cores of up to `size` words, and read `reach` words past each.

    Every span of up to `reach` words lies whole in the window whose core it starts in.
    """
    windows = []
    start = 0
    while start < n_words:
        end = min(start + size, n_words)
        boundary = sentence_starts[bisect_right(sentence_starts, end) - 1]
        if end < n_words and boundary > start:
            end = boundary
        windows.append(Window(start, min(end + reach, n_words), start, end))
        start = end
    return windows
