"""The encoder's input: one layout for a sequence of word pieces, and the one padder."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy
from numpy.typing import NDArray

from ..core.grouping import batch_by_size
from ..core.windows import Window, encoder_windows
from .surface import letter_case
from .tokenizer import Tokenizer
from .whitespace import NOTHING
from .words import Words

Ints = NDArray[numpy.int64]
Pieces = Ints
"""(pieces, 4): A sequence. Its columns are:

ID: The vocabulary's id. Those from -1 down stand for learned vectors.
CASE: The `letter_case` of the piece's word.
WORD: The word that the piece counts towards. It is -1 for special tokens and for context.
TYPE: 1 in the second of two texts.
"""
ID, CASE, WORD, TYPE = range(4)


class SplitWords(NamedTuple):
    """The pieces of some words, and how many come before each word and after the last."""

    pieces: Pieces
    offsets: list[int]

    @property
    def sizes(self) -> list[int]:
        return numpy.diff(self.offsets).tolist()

    def between(self, start: int, end: int) -> Pieces:
        return self.pieces[self.offsets[start] : self.offsets[end]]

    def window(self, window: Window) -> Pieces:
        """Take a window's pieces. Those outside its core are context."""
        pieces = self.between(window.start, window.end).copy()
        words = pieces[:, WORD]
        words[(words < window.core_start) | (words >= window.core_end)] = -1
        return pieces


class PaddedPieces(NamedTuple):
    """The columns of several `Pieces`, each (sequences, pieces). The mask is 0 on padding."""

    ids: Ints
    mask: Ints
    cases: Ints
    words: Ints
    types: Ints


class SentenceBatch(NamedTuple):
    """Sequences whose pieces are to be pooled into words.

    pieces: Its `words` count from 0 in this batch.
    counts (words): The pieces of each of those words.
    places (words): Where each is among all the words.
    """

    pieces: PaddedPieces
    counts: Ints
    places: Ints


class Collator(NamedTuple):
    """Lays words out for an encoder, and groups the sequences by length.

    max_pieces: The most in one sequence, special tokens included.
    batch_pieces: The most in one call of the encoder.
    width: That of the encoder's states.
    scale: The device's factor for `batch_pieces`.
    """

    tokenizer: Tokenizer
    max_pieces: int
    batch_pieces: int
    width: int
    scale: float = 1.0

    @property
    def room(self) -> int:
        """How many pieces fit between the special tokens."""
        return self.max_pieces - len(self.tokenizer.prefix) - len(self.tokenizer.suffix)

    def split(self, words: list[str], glued: Sequence[int] = ()) -> SplitWords:
        ids = [word[: self.room] for word in self.tokenizer(words, glued)]
        sizes = list(map(len, ids))
        pieces = special(list(chain.from_iterable(ids)))
        pieces[:, CASE] = numpy.fromiter(map(letter_case, words), "int64").repeat(sizes)
        pieces[:, WORD] = numpy.arange(len(words)).repeat(sizes)
        return SplitWords(pieces, [0, *accumulate(sizes)])

    def sentences(self, words: Words) -> Iterator[SentenceBatch]:
        """Give each sentence a sequence, or several if it is long. Each word counts in one."""
        split = self.split(words.texts, numpy.flatnonzero(words.whitespace == NOTHING).tolist())
        prefix, suffix = special(self.tokenizer.prefix), special(self.tokenizer.suffix)
        windows = encoder_windows(split.sizes, words.starts.tolist(), self.room)
        for _, padded in self.collate([join(prefix, split.window(w), suffix) for w in windows]):
            is_counted = padded.words >= 0
            places, numbers, counts = numpy.unique(padded.words[is_counted], False, True, True)
            padded.words[is_counted] = numbers
            yield SentenceBatch(padded, counts, places)

    def collate(self, sequences: Sequence[Pieces]) -> Iterator[tuple[list[int], PaddedPieces]]:
        """Yield batches with little padding, each after the indices of its sequences."""
        # A call costs about as much as 48 pieces in MiniLM, and more in a narrower encoder.
        waste = round(48 * max(384 / self.width, 1))
        sizes = list(map(len, sequences))
        for group in batch_by_size(sizes, self.batch_pieces, waste=waste, scale=self.scale):
            yield group, self.pad([sequences[i] for i in group])

    def pad(self, sequences: Sequence[Pieces]) -> PaddedPieces:
        lengths = numpy.array(list(map(len, sequences)))
        mask = numpy.arange(lengths.max()) < lengths[:, None]
        padded = numpy.tile(special([self.tokenizer.padding]), (*mask.shape, 1))
        padded[mask] = join(*sequences)
        ids, cases, words, types = padded.transpose(2, 0, 1).copy()
        return PaddedPieces(ids, mask.astype("int64"), cases, words, types)


def special(ids: Sequence[int]) -> Pieces:
    """Lay out tokens that are part of no word."""
    pieces = numpy.zeros((len(ids), 4), "int64")
    pieces[:, ID], pieces[:, WORD] = ids, -1
    return pieces


def join(*parts: Pieces) -> Pieces:
    return numpy.concatenate(parts)


def with_column(pieces: Pieces, column: int, value: int | Ints) -> Pieces:
    changed = pieces.copy()
    changed[:, column] = value
    return changed


def nearest(before: Pieces, after: Pieces, room: int) -> tuple[Pieces, Pieces]:
    """Keep the context that is nearest and fits, evenly where both sides have enough."""
    n_before = min(len(before), max(room // 2, room - len(after)))
    return before[len(before) - n_before :], after[: room - n_before]
