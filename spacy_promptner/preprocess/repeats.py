"""What a Doc's sure mentions say for the other mentions of their names.

Spans of one Doc with the same words have one name. "OSLO" is "Oslo", but "oslo" is not.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial

import numpy
from numpy.typing import NDArray
from spacy.attrs import IS_STOP
from spacy.strings import hash_string  # type: ignore[attr-defined]
from spacy.vocab import Vocab

from ..core.decoding import Candidates, Spans
from .lexicon import Lexicon
from .words import Bools, Ints, Words

Keys = NDArray[numpy.uint64]
Scores = NDArray[numpy.float32]

_SURE = 0.6  # of the model's own scores, which no calibration or threshold moves
_HOPELESS = 0.001
_MOST_MENTIONS = 4  # more say no more, so the model can overrule any number of them
_WORD_SHARE = 0.5  # what a mention of "Nora Quill" counts for "Quill"
_PHRASE_SHARE = 0.5  # "the house" is an entity less often than a name is
_LONGEST_NAME = 5  # a longer one has no distinctive words
_LONGEST_SENTENCE = 100  # a longer Doc may just lack its full stops

# A word's code is the hash of its lower case, with these in the last bits.
_NAMELIKE, _DISTINCTIVE, _COMMON, _LOWER = 1, 2, 4, 8
_N_FLAGS = 4
_DATES = {"january", "february", "march", "april", "may", "june", "july", "august", "september"}
_DATES |= {"october", "november", "december", "monday", "tuesday", "wednesday", "thursday"}
_DATES |= {"friday", "saturday", "sunday"}
_BASE = 0x9E3779B97F4A7C15
_INVERSE = pow(_BASE, -1, 2**64)
_CODES: dict[str, Lexicon[int]] = defaultdict(Lexicon)  # for each language


def with_support(
    candidates: Candidates, words: Words, vocab: Vocab, branches: Iterable[list[int]]
) -> Candidates:
    """Fill in `Candidates.support`, unless the model ranks its spans.

    A lone sentence gets none, since the model has weighed its mentions together.

    branches: The columns of each branch of the model. None has a say in another's.
    """
    spans, scores, ranks, gaps, _ = candidates
    if ranks is not None:
        return candidates
    support, names = numpy.zeros_like(scores), None
    is_document = numpy.diff(words.starts.searchsorted(words.bounds)) > 1
    is_document |= numpy.diff(words.bounds) > _LONGEST_SENTENCE
    if not is_document.any():
        return candidates._replace(support=support)
    is_plain = is_document[words.bounds[1:-1].searchsorted(spans[:, 0], "right")]
    is_plain &= spans[:, 0] < spans[:, 1]
    if gaps is not None:
        is_plain &= ~gaps.astype("bool")
    for columns in branches:
        best = (own := scores[:, columns]).max(1, initial=0) * is_plain
        if len(rows := (best > _HOPELESS).nonzero()[0]) > 1 and best.max() > _SURE:
            rows, names = rows[(-best[rows]).argsort(kind="stable")], names or _Names(words, vocab)
            support[rows[:, None], columns] = names.support(spans[rows], own[rows])
    return candidates._replace(support=support)


class _Names:
    """A batch's words, in a form that names any span of them at once."""

    def __init__(self, words: Words, vocab: Vocab) -> None:
        describe = partial(_codes, vocab.lex_attr_getters.get(IS_STOP))  # type: ignore[attr-defined]
        distinct = _CODES[vocab.lang].look_up(words.distinct.hashes, words.stores, describe)
        codes = numpy.array(distinct, "uint64")[words.distinct.rows]
        self.flags = codes.astype("uint8")
        self.docs = numpy.arange(len(words.bounds) - 1, dtype="uint64").repeat(
            numpy.diff(words.bounds)
        )
        self.spellings = (codes >> _N_FLAGS) * _BASE + self.docs
        self.sums = _running(codes * numpy.full(len(codes), _BASE, "uint64").cumprod())
        self.inverses = numpy.full(len(codes), _INVERSE, "uint64").cumprod()
        self.n_namelike = _running(self.flags & _NAMELIKE)

    def support(self, spans: Spans, scores: Scores) -> Scores:
        """spans, scores: Best first. A span may occur more than once, and counts once."""
        starts, ends = spans.T
        places = starts * len(self.flags) + ends
        sure_places, sure = numpy.unique(places[scores.max(1) > _SURE], return_index=True)
        votes, keys = scores[sure] * (scores[sure] > _SURE), self._keys(starts, ends)
        singles, owners = self._distinctive(spans[sure])
        names, rows = numpy.unique(
            numpy.concatenate([keys[sure], self._keys(singles, singles + 1)]), return_inverse=True
        )
        totals = numpy.zeros((len(names), scores.shape[1]), "float32")
        numpy.add.at(totals, rows, numpy.concatenate([votes, _WORD_SHARE * votes[owners]]))
        name, is_known = _find(names, keys)
        place, is_sure = _find(sure_places, places)
        others = (totals[name] - votes[place] * is_sure[:, None]).clip(0, _MOST_MENTIONS)

        is_name = self.n_namelike[ends] > self.n_namelike[starts]
        is_known &= is_sure | ~self._is_fragment(spans, spans[sure], is_name)
        is_known &= (ends - starts > 1) | (self.flags[starts] & _COMMON == 0)
        shares = is_known * numpy.where(is_name, 1, _PHRASE_SHARE)
        return numpy.log1p(others) * shares[:, None]  # type: ignore[no-any-return]

    def _keys(self, starts: Ints, ends: Ints) -> Keys:
        """Hash each span's words, as a polynomial, and its Doc."""
        return (self.sums[ends] - self.sums[starts]) * self.inverses[starts] + self.docs[starts]

    def _distinctive(self, spans: Spans) -> tuple[Ints, Ints]:
        """Find the words that may stand for their whole name, and the row of that name.

        "England" does not stand for "Bank of England". Nor does "Rose" for "Rose Quill", in a Doc
        that also has "rose".
        """
        starts, ends = spans.T
        lengths, is_lower = ends - starts, self.flags & _LOWER > 0
        n_lower = _running(is_lower)
        lengths[(lengths < 2) | (lengths > _LONGEST_NAME) | (n_lower[ends] > n_lower[starts])] = 0
        owners = numpy.arange(len(spans)).repeat(lengths)
        singles = numpy.arange(len(owners)) + (starts - lengths.cumsum() + lengths)[owners]
        is_kept = self.flags[singles] & _DISTINCTIVE > 0
        if is_kept.any():
            is_kept &= ~numpy.isin(self.spellings[singles], self.spellings[is_lower])
        return singles[is_kept], owners[is_kept]

    def _is_fragment(self, spans: Spans, sure: Spans, is_name: Bools) -> Bools:
        """Mark those that break off inside a sure span: a name, only where that goes on."""
        size = len(self.flags) + 1
        opened, closed = (numpy.bincount(x, minlength=size) for x in (sure[:, 0] + 1, sure[:, 1]))
        is_inside = (opened - closed).cumsum()[spans] > 0
        beside = self.flags[(spans - numpy.array([1, 0])).clip(0, size - 2)]
        return (is_inside & ((beside & _NAMELIKE > 0) | ~is_name[:, None])).any(1)  # type: ignore[no-any-return]


def _codes(is_stop: Callable[[str], bool] | None, texts: list[str]) -> Iterable[int]:
    for text in texts:
        lower, first = text.lower(), text[:1]
        is_common = lower in _DATES or bool(is_stop and is_stop(lower) and not text[1:].isupper())
        flags = _LOWER if first.islower() else _NAMELIKE * first.isalpha()
        flags |= (
            _COMMON if is_common else _DISTINCTIVE * (first.isupper() and text[1:][-1:].isalpha())
        )
        yield hash_string(lower) >> _N_FLAGS << _N_FLAGS | flags


def _running(values: NDArray) -> Keys:
    """Sum the values before each place, and before the end."""
    sums = numpy.zeros(len(values) + 1, "uint64")
    values.cumsum(out=sums[1:])
    return sums


def _find(rising: NDArray, values: NDArray) -> tuple[Ints, Bools]:
    places = rising.searchsorted(values).clip(max=len(rising) - 1)
    return places, rising[places] == values
