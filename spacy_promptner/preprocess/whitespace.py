"""What precedes each word, and whether a line break there ends the line or only wraps it."""

from bisect import bisect_right
from itertools import accumulate

import numpy
from numpy.typing import NDArray
from spacy.attrs import IDX, LENGTH
from spacy.tokens import Doc

from ..core.scripts import UNSPACED
from .wraps import find_wraps

N_KINDS = 5
SPACE, NOTHING, TAB, WRAP, LINE_END = range(N_KINDS)

WRAPS = "promptner.wraps"
"""In the `user_data` of a part of a Doc, whose first line is cut short: the offsets of the words
that follow a wrap in the whole."""


def read_whitespace(doc: Doc, tokens: NDArray, kinds: NDArray[numpy.int64]) -> None:
    """Say what precedes each word that follows a whitespace token, other than the Doc's first.

    tokens (words): Where each is among the tokens.
    kinds (words): Where the answers are written.
    """
    text, places = doc.text, doc.to_array([IDX, LENGTH])
    before = (tokens[1:] - tokens[:-1] > 1).nonzero()[0]
    ends, starts = places[tokens[before]].sum(1).tolist(), places[tokens[before + 1], 0].tolist()
    lines = text.splitlines(keepends=True)
    line_starts = list(accumulate(map(len, lines), initial=0))
    known = doc.user_data.get(WRAPS)
    wrapped, known = set(find_wraps(lines) if known is None else ()), set(known or ())

    def kind_of(end: int, start: int) -> int:
        line = bisect_right(line_starts, start) - 1
        if line_starts[line] <= end:
            return TAB if "\t" in text[end:start] else SPACE
        if line not in wrapped and start not in known:
            return LINE_END
        return NOTHING if UNSPACED.match(text[end - 1]) and UNSPACED.match(text[start]) else WRAP

    kinds[before + 1] = list(map(kind_of, ends, starts))
