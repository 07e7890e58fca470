"""A long Doc's words in sections, so that the states of only one are held at a time."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from ..core.windows import WINDOW_WORDS, listed, span_windows
from .words import Words

_LONGEST_SENTENCE = 2_000  # of a longer one, a section reads only this much past its last window


class Section(NamedTuple):
    """first: Where its words start in the Doc. owned: How many of them it finds the spans of."""

    words: Words
    first: int
    owned: int


def sections(words: Words, reach: int, size: int, has_context: bool = False) -> Iterator[Section]:
    """Cut one Doc between its windows, and read on to a sentence's end, so no span changes.

    size: The words at which a section is full.
    has_context: Read on to a window's end instead, since the encoder reads its sentences together.
    """
    n_words, starts, first = len(words), words.starts.tolist(), 0
    windows = span_windows([0, n_words], starts, WINDOW_WORDS, reach)
    if has_context:
        starts = sorted(set(starts).intersection(windows[:, 2].tolist()))
    for window in listed(windows):
        cut = window.core_end
        i = bisect_left(starts, cut)
        is_clean = starts[i : i + 1] == [cut]
        if cut == n_words or cut - first >= size + _LONGEST_SENTENCE * (not is_clean):
            i = bisect_left(starts, window.end)
            end = min(*starts[i : i + 1], window.end + _LONGEST_SENTENCE, n_words)
            yield Section(words.between(first, end), first, cut - first)
            first = cut
