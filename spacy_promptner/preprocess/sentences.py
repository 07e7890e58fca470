"""Where sentences start, in a text that does not say."""

import re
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
_SHORT_FORMS = (
    "no nos nr nro num n\u00fam n\u00b0 n\u00ba vol vols ed edn p pp pg ch chap chs art arts sec "
    "secs sect subsec para paras par cl sch pt app ann fig figs tab tbl eq eqs eqn ref refs ex "
    "exh doc dkt op opp reg regs res stat supp suppl ver rev ser tel ph ext apt ste rm fl rte hwy "
    "acct inv approx ca est min max avg rs abs abb bd kap jan feb mar apr jun jul aug sep sept "
    "oct nov dec"
)
_BEFORE_NUMBERS = frozenset(_SHORT_FORMS.split())
_NUMBER = re.compile(r"[^\d]{0,8}\d|#|(?!I$)[IVX]+\.?$")  # 5, S1, CV-21 or IV, but not "No. I"
_N_CLUES = 8
_CLUES = Lexicon[bytes]()


def guess_starts(texts: list[str], abbreviations: bool = True) -> list[int]:
    """Index the words that open a sentence, in one text that has a space before each word.

    abbreviations: As for `mark_starts`.
    """
    is_first = numpy.arange(len(texts)) == 0
    opens = mark_starts(
        _as_rows(_find_clues(texts)), is_first, is_first, numpy.zeros_like(is_first), abbreviations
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
        _each(_BEFORE_NUMBERS.__contains__, map(str.lower, texts)),
        _each(_NUMBER.match, texts),
    ]
    return numpy.stack(clues, 1).view(f"V{_N_CLUES}")[:, 0].tolist()  # type: ignore[no-any-return]


def _each(test: Callable[..., object], *items: Iterable[str]) -> Bools:
    return numpy.fromiter(map(test, *items), "bool")


def _as_rows(clues: list[bytes]) -> Bools:
    return numpy.frombuffer(b"".join(clues), "bool").reshape(-1, _N_CLUES)


def clues_of(hashes: list[int], stores: Sequence[StringStore]) -> Bools:
    return _as_rows(_CLUES.look_up(hashes, stores, _find_clues))


def mark_starts(
    clues: Bools, is_first: Bools, is_known: Bools, is_glued: Bools, abbreviations: bool = True
) -> Bools:
    """Mark the words that open a sentence: they follow a terminator, and any closing marks.

    clues (words, clues): From `clues_of`.
    is_first: True on the first word of each text.
    is_known: True on those, and on the others that are sure to open a sentence.
    is_glued: True on the words with no space before them.
    abbreviations: If false, a sentence ends inside "No. 5", as those in saved fingerprints do.
    """
    ends, is_closer, is_initial, is_period, is_digit, can_open, is_short, is_number = clues.T.copy()
    ends[1:] &= is_first[1:] | ~is_initial[:-1]
    ends[:-1] &= ~(is_period[:-1] & is_glued[1:] & is_digit[1:])  # as in 2.5
    if abbreviations and is_short.any():
        ends[1:-1] &= ~(is_short[:-2] & is_period[1:-1] & is_number[2:] & ~is_first[1:-1])
    kept = (is_known | ~is_closer).nonzero()[0]
    follows_end = numpy.zeros(len(ends), "bool")
    follows_end[kept[1:]] = ends[kept[:-1]]
    return is_known | (follows_end & can_open)
