"""The padded windows of words in which spans are scored."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy
from numpy.typing import NDArray

from ..core.grouping import batch_by_size
from ..core.windows import Window, span_windows
from .words import Words

WINDOW_WORDS = 256
_BATCH_WORDS = 2048


class WindowBatch(NamedTuple):
    """Windows, with the arrays that `nn.inputs.Windows` describes.

    places (windows, words): Where each word is among all the words; 0 on padding.
    """

    windows: list[Window]
    places: NDArray[numpy.int64]
    sentences: NDArray[numpy.int64]
    owned: NDArray[numpy.int64]
    lengths: NDArray[numpy.int64]

    @property
    def inputs(self) -> tuple[NDArray[numpy.int64], ...]:
        return self.sentences, self.owned, self.lengths


def reach_for(longest_entity: int) -> int:
    """Say how far past its core a window must read."""
    return max(WINDOW_WORDS, 2 * longest_entity)


def doc_windows(words: Words, reach: int, scale: float = 1.0) -> Iterator[WindowBatch]:
    """Cut each Doc on its own."""
    texts = [numpy.arange(start, end) for start, end in pairwise(words.bounds)]
    return batch_windows(words, texts, reach, scale)


def batch_windows(
    words: Words, texts: list[NDArray[numpy.int64]], reach: int, scale: float = 1.0
) -> Iterator[WindowBatch]:
    """Cut texts, each of which lists its words, and group the windows by length."""
    opens = numpy.zeros(len(words), "bool")
    opens[words.starts] = True
    cut = [
        (window, text[window.start : window.end])
        for text in texts
        for window in span_windows(
            len(text), opens[text].nonzero()[0].tolist(), WINDOW_WORDS, reach
        )
    ]
    sizes = [len(own) for _, own in cut]
    for group in batch_by_size(sizes, _BATCH_WORDS, waste=WINDOW_WORDS, scale=scale):
        windows, rows = zip(*(cut[i] for i in group), strict=True)
        is_word = numpy.arange(len(rows[0])) < numpy.array(list(map(len, rows)))[:, None]
        places = numpy.zeros(is_word.shape, "int64")
        places[is_word] = numpy.concatenate(rows)
        is_first = opens[places] | (numpy.arange(len(rows[0])) == 0)
        lengths = numpy.diff(is_first[is_word].nonzero()[0], append=is_word.sum())
        sentences = numpy.where(is_word, is_first.cumsum(1), -1)
        owned = numpy.array([window.core_end - window.start for window in windows], "int64")
        yield WindowBatch(list(windows), places, sentences, owned, lengths)
