"""A copy of the tokenizer that a component was trained with, which it takes wherever it goes."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate, filterfalse
from threading import Lock
from typing import Any

import numpy
from spacy.attrs import IDX, ORTH
from spacy.tokenizer import Tokenizer
from spacy.vocab import Vocab

from .letters import mark_spaces
from .words import Ints

_PLAIN = re.compile("[A-Za-z][a-z]*").fullmatch  # only an exception cuts such a word
# The tokenizer's time grows faster than a run without spaces, so a long one is read in stretches.
_STRETCH, _MARGIN = 2_000, 100
_LOCK = Lock()


class WordRules:
    """data: A spaCy Tokenizer's bytes, or none if nothing is to be cut."""

    def __init__(self, data: bytes = b"") -> None:
        self.data = data

    def __reduce__(self) -> tuple[Any, ...]:
        return WordRules, (self.data,)

    @classmethod
    def of(cls, tokenizer: Any) -> "WordRules":
        """A tokenizer can be copied only if its rules are patterns."""
        if tokenizer is None:
            return cls()
        try:
            return cls(tokenizer.to_bytes(exclude=["vocab"]))
        except AttributeError:
            return cls()

    @cached_property
    def _tokenizer(self) -> Any:
        return Tokenizer(Vocab()).from_bytes(self.data, exclude=["vocab"])  # type: ignore[attr-defined]

    @cached_property
    def clitics(self) -> set[str]:
        """The later tokens of exceptions, such as "'ve", which stay whole after their word."""
        return {token[ORTH] for rule in self._tokenizer.rules.values() for token in rule[1:]}

    def may_cut(self, texts: list[str]) -> set[str]:
        """Give those of some words that are cut when they stand alone, or are too long to tell."""
        if not self.data:
            return set()
        exceptions = self._tokenizer.rules
        others = [x for x in filterfalse(_PLAIN, texts) if len(x) > 1 and x not in exceptions]
        others += filter(exceptions.__contains__, texts)
        short = [x for x in others if len(x) <= _STRETCH]
        owners, offsets = self._starts(short)
        return {*(short[i] for i in owners[offsets > 0].tolist()), *set(others).difference(short)}

    def cuts(self, text: str, pieces: Iterable[tuple[int, int]]) -> Ints:
        """Tokenize some pieces of a text, each alone, and give the characters that start tokens."""
        rows = [
            (max(at - _MARGIN, start), min(at + _STRETCH + _MARGIN, end), at)
            for start, end in (pieces if self.data else ())
            for at in range(start, end, _STRETCH)
        ]
        owners, offsets = self._starts([text[start:end] for start, end, _ in rows])
        starts, _, cores = numpy.array(rows, "int64").reshape(-1, 3)[owners].T
        cuts: Ints = starts + offsets
        return cuts[(cores <= cuts) & (cuts < cores + _STRETCH)]

    def _starts(self, texts: list[str]) -> tuple[Ints, Ints]:
        """Give the number of each word's text, and where it starts in that.

        Line breaks part the texts, since spaCy looks for its exceptions across a space.
        """
        if not texts:
            return numpy.zeros(0, "int64"), numpy.zeros(0, "int64")
        text = "\n".join(texts)
        firsts = numpy.array([0, *accumulate(len(x) + 1 for x in texts)])
        with _LOCK, self._tokenizer.vocab.memory_zone():  # so that it keeps no word
            starts = self._tokenizer(text).to_array(IDX).astype("int64")
        starts = starts[~mark_spaces(text)[starts]]
        owners = firsts.searchsorted(starts, "right") - 1
        return owners, starts - firsts[owners]
