"""Sequences of word pieces, for the models that put prompts, markers or a question in them."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy
from numpy.typing import NDArray

from ..core.arrays import Sequences
from ..core.windows import Window, batch_by_size
from .surface import letter_case
from .tokenizer import Tokenizer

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


def call_cost(width: int) -> int:
    """A call costs about as much as 48 pieces in MiniLM, and more in a narrower encoder."""
    return round(48 * max(384 / width, 1))


class Collator(NamedTuple):
    """Lays words out for an encoder, and groups the sequences by length.

    max_pieces: The most in one sequence, special tokens included.
    batch_pieces: The most in one call of the encoder.
    waste: The pieces that take as long as a call does by itself.
    context: The most pieces in a sequence of several sentences. With 0, each stands alone.
    """

    tokenizer: Tokenizer
    max_pieces: int
    batch_pieces: int
    waste: int
    context: int = 0

    @property
    def room(self) -> int:
        """How many pieces fit between the special tokens."""
        return self.max_pieces - len(self.tokenizer.prefix) - len(self.tokenizer.suffix)

    def split(self, words: list[str]) -> SplitWords:
        ids = [word[: self.room] for word in self.tokenizer(words)]
        sizes = list(map(len, ids))
        pieces = special(list(chain.from_iterable(ids)))
        pieces[:, CASE] = numpy.fromiter(map(letter_case, words), "int64").repeat(sizes)
        pieces[:, WORD] = numpy.arange(len(words)).repeat(sizes)
        return SplitWords(pieces, [0, *accumulate(sizes)])

    def collate(
        self, sequences: Sequence[Pieces], scale: float = 1.0
    ) -> Iterator[tuple[list[int], Sequences]]:
        """Yield batches with little padding, each after the indices of its sequences.

        scale: The device's factor for `batch_pieces`.
        """
        sizes = list(map(len, sequences))
        for group in batch_by_size(sizes, self.batch_pieces, waste=self.waste, scale=scale):
            yield group.tolist(), self.pad([sequences[i] for i in group])

    def pad(self, sequences: Sequence[Pieces]) -> Sequences:
        lengths = numpy.array(list(map(len, sequences)))
        mask = numpy.arange(lengths.max()) < lengths[:, None]
        padded = numpy.tile(special([self.tokenizer.padding]), (*mask.shape, 1))
        padded[mask] = join(*sequences)
        ids, cases, words, types = padded.transpose(2, 0, 1).copy()
        return Sequences(ids, mask.astype("int64"), cases, words, types)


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
