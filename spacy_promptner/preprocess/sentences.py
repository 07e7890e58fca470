"""Where sentences start, in a text that does not say."""

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from operator import eq, itemgetter

import numpy
from numpy.typing import NDArray
from spacy.pipeline import Sentencizer
from spacy.strings import StringStore

from .lexicon import Lexicon

Bools = NDArray[numpy.bool_]

_TERMINATORS = "".join(Sentencizer.default_punct_chars)
_CLOSERS = "\"')]}\u2019\u201d\u00bb\u300d\u300f\uff09"
_N_CLUES = 6
_CLUES = Lexicon[bytes]()


def guess_starts(texts: list[str]) -> list[int]:
    """Index the words that open a sentence, in one text that has a space before each word."""
    is_first = numpy.arange(len(texts)) == 0
    opens = mark_starts(
        _as_rows(_find_clues(texts)), is_first, is_first, numpy.zeros_like(is_first)
    )
    return opens.nonzero()[0].tolist() or [0]


def _find_clues(texts: list[str]) -> list[bytes]:
    """Say of each word what `mark_starts` needs to know."""
    marks = _TERMINATORS, _CLOSERS, _CLOSERS + _TERMINATORS
    ends, closes, is_mark = (~_each(bool, map(str.strip, texts, repeat(x))) for x in marks)
    firsts = list(map(itemgetter(slice(1)), texts))
    clues = [
        ends,
        closes & ~ends,
        _each(str.isupper, texts) & _each(eq, texts, firsts),
        _each(".".__eq__, texts),
        _each(str.isdigit, firsts),
        ~is_mark & ~_each(str.islower, firsts),
    ]
    return numpy.stack(clues, 1).view(f"V{_N_CLUES}")[:, 0].tolist()  # type: ignore[no-any-return]


def _each(test: Callable[..., bool], *items: Iterable[str]) -> Bools:
    return numpy.fromiter(map(test, *items), "bool")


def _as_rows(clues: list[bytes]) -> Bools:
    return numpy.frombuffer(b"".join(clues), "bool").reshape(-1, _N_CLUES)


def clues_of(hashes: list[int], stores: Sequence[StringStore]) -> Bools:
    return _as_rows(_CLUES.look_up(hashes, stores, _find_clues))


def mark_starts(clues: Bools, is_first: Bools, is_known: Bools, is_glued: Bools) -> Bools:
    """Mark the words that open a sentence: they follow a terminator, and any closing marks.

    clues (words, clues): From `clues_of`.
    is_first: True on the first word of each text.
    is_known: True on those, and on the others that are sure to open a sentence.
    is_glued: True on the words with no space before them.
    """
    ends, is_closer, is_initial, is_period, is_number, can_open = clues.T.copy()
    ends[1:] &= is_first[1:] | ~is_initial[:-1]
    ends[:-1] &= ~(is_period[:-1] & is_glued[1:] & is_number[1:])  # as in 2.5
    kept = (is_known | ~is_closer).nonzero()[0]
    follows_end = numpy.zeros(len(ends), "bool")
    follows_end[kept[1:]] = ends[kept[:-1]]
    return is_known | (follows_end & can_open)
