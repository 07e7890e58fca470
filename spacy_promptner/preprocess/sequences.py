"""Docs as padded windows of word pieces, grouped by length under a budget of pieces."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy
import torch
from numpy.typing import NDArray
from spacy.tokens import Doc

from ..core.grouping import batch_by_size
from ..core.windows import encoder_windows
from ..nn.encoder import Pieces, letter_case
from .tokenizer import PieceSplitter
from .words import read_words


class Cutter(NamedTuple):
    """max_pieces: In one window, special tokens included. width: The encoder's."""

    splitter: PieceSplitter
    max_pieces: int
    batch_pieces: int
    width: int

    def group(self, sizes: Sequence[int]) -> list[list[int]]:
        """A call costs about as much as 48 pieces in MiniLM, and more in a narrower encoder."""
        waste = round(48 * max(384 / self.width, 1))
        return list(batch_by_size(sizes, self.batch_pieces, waste=waste))

    def cut(self, docs: list[Doc]) -> Iterator[Pieces]:
        """Yield batches on the CPU. Words are numbered by token, through all the Docs."""
        n_special = len(self.splitter.prefix) + len(self.splitter.suffix)
        limit = self.max_pieces - n_special
        readings = [read_words(doc) for doc in docs]
        texts = [text for reading in readings for text in reading.texts]
        if not texts:
            return
        pieces = [word[:limit] for word in self.splitter(texts)]
        sizes = list(map(len, pieces))

        windows, tokens = [], []
        first_word = first_token = 0
        for doc, reading in zip(docs, readings, strict=True):
            end = first_word + len(reading.texts)
            for window in encoder_windows(sizes[first_word:end], reading.starts, limit):
                windows.append([first_word + word for word in window])
            tokens.append(first_token + reading.tokens)
            first_word, first_token = end, first_token + len(doc)

        ids = numpy.fromiter(chain.from_iterable(pieces), "int64")
        words = numpy.concatenate(tokens).repeat(sizes)
        cases = numpy.fromiter(map(letter_case, texts), "int64").repeat(sizes)
        bounds = numpy.cumsum([0, *sizes])[numpy.array(windows)]
        for group in self.group((bounds[:, 1] - bounds[:, 0] + n_special).tolist()):
            yield self._pad(bounds[group], ids, words, cases)

    def _pad(self, bounds: NDArray, ids: NDArray, words: NDArray, cases: NDArray) -> Pieces:
        """bounds (windows, 4): Each `Window`, counted in the pieces that the others describe."""
        prefix, suffix = self.splitter.prefix, self.splitter.suffix
        start, end, core_start, core_end = bounds.T[..., None]
        place = start + numpy.arange(-len(prefix), (end - start).max() + len(suffix))
        is_text = (start <= place) & (place < end)
        is_core = (core_start <= place) & (place < core_end)
        row = numpy.where(is_text, ids.take(place, mode="clip"), self.splitter.padding)
        row[:, : len(prefix)] = prefix
        for i, piece in enumerate(suffix):
            row[place == end + i] = piece
        columns = (
            row,
            (place < end + len(suffix)).astype("int64"),
            numpy.where(is_core, words.take(place, mode="clip"), -1),
            numpy.where(is_text, cases.take(place, mode="clip"), 0),
        )
        return Pieces(*map(torch.from_numpy, columns))
