"""The own encoder with a template of prompts in front of the text."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ...preprocess.tokenizer import MAX_WORD_PIECES
from ..encoders.transformer import EncoderShim, Piece, Row, special

_ANCHORED = "or use the default preset, whose anchored prompts work with any encoder"


class Passage(NamedTuple):
    """The pieces of each word to label, and those of the context before and after them."""

    words: list[list[Piece]]
    before: list[Piece]
    after: list[Piece]


class PromptedEncoder(NamedTuple):
    """An encoder and its template.

    front: The ids of all the prompts' tokens. Negative ones are learned vectors.
    one_way: Hide the prompts from the text.
    """

    shim: EncoderShim
    front: list[int]
    one_way: bool

    @property
    def room(self) -> int:
        """How many pieces are left for the text."""
        return self.shim.max_pieces - len(self.front) - len(self.shim.splitter.prefix)

    def read(
        self, passages: Sequence[Passage], *, hide: bool = False
    ) -> Iterator[tuple[list[int], Tensor, Tensor]]:
        """Yield groups of passages: their indices, their pieces' states, and `Pieces.words`.

        hide: Mask pieces at the encoder's `mask_rate`.
        """
        rows = [self._lay_out(passage) for passage in passages]
        read = self.shim.read(rows, hide=hide, n_hidden=len(self.front) if self.one_way else 0)
        return ((group, states, batch.words) for group, states, batch in read)

    def _lay_out(self, passage: Passage) -> Row:
        """Prompts [CLS] (context [SEP]) words ([SEP] context). Context takes only spare room."""
        opening = [(piece, 0) for piece in (*self.front, *self.shim.splitter.prefix)]
        separator = [(piece, 0) for piece in self.shim.splitter.suffix]
        text = [(piece, i, case) for i, word in enumerate(passage.words) for piece, case in word]
        spare = max(self.room - len(text) - 2 * len(separator), 0)
        n_before = min(len(passage.before), max(spare // 2, spare - len(passage.after)))
        before = passage.before[len(passage.before) - n_before :]
        after = passage.after[: spare - n_before]
        head = opening + (before + separator if before else [])
        tail = separator + after if after else []
        return [(p, -1, case) for p, case in head] + text + [(p, -1, case) for p, case in tail]

    def check(self, n_prompts: int) -> None:
        """Refuse a template that leaves no room, and an encoder that cannot take the mask."""
        if self.room < MAX_WORD_PIECES:
            length = len(self.front) // n_prompts
            most = (self.room + len(self.front) - MAX_WORD_PIECES) // length
            raise ValueError(
                f"{n_prompts} prompts take {len(self.front)} of the {self.shim.max_pieces} pieces "
                f"in the encoder's window, which leaves no room for text. Set prompts to {most} "
                "or fewer in the component's model, or raise the window if the encoder allows."
            )
        if not self.one_way:
            return
        try:
            problem = "ignores it" if self.leaks() else None
        except (RuntimeError, ValueError, TypeError, IndexError, AttributeError) as error:
            problem = f"rejects it ({str(error).strip().splitlines()[0][:120]})"
        if problem:
            raise ValueError(
                "Template prompts are hidden from the text by a one-way attention mask, and "
                f"'{self.shim.name}' {problem}. Name a BERT, RoBERTa, DistilBERT or ModernBERT "
                f"encoder, set one_way_mask = false in the component's model, {_ANCHORED}."
            )

    @torch.no_grad()
    def leaks(self) -> bool:
        """Tell whether a text's states change, in float32, when the prompts do."""
        text = [piece for pieces in self.shim.splitter(["a", "short", "text"]) for piece in pieces]
        fronts = [self.front, text[-1:] * len(self.front)]
        batch = self.shim.pad([special(front + text[:8]) for front in fronts])
        (states,) = self.shim.module.read([batch], len(self.front) if self.one_way else 0)
        first, second = states[:, len(self.front) :]
        return not torch.allclose(first, second, atol=1e-4)
