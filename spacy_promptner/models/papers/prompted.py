"""The own encoder with a template of prompts in front of the text."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from ...core.arrays import Sequences
from ...nn.papers.masks import one_way_mask
from ...preprocess.sequences import WORD, Pieces, join, nearest, special, with_column
from ...preprocess.tokenizer import MAX_WORD_PIECES
from ...weights.encoder import Encoder


class PromptedEncoder(NamedTuple):
    """An encoder and its template.

    front: The ids of all the prompts' tokens. Negative ones are learned vectors.
    one_way: Hide the prompts from the text.
    """

    block: Encoder
    front: list[int]
    one_way: bool

    @property
    def room(self) -> int:
        """How many pieces are left for the text."""
        collator = self.block.collator
        return collator.max_pieces - len(self.front) - len(collator.tokenizer.prefix)

    def read(self, sequences: Sequence[Pieces]) -> Iterator[tuple[list[int], Tensor, Sequences]]:
        if not self.one_way:
            return self.block.read(sequences)
        mask = partial(one_way_mask, self.block.module.transformer.config, len(self.front))
        return self.block.read(sequences, make_mask=mask)

    def lay_out(self, before: Pieces, text: Pieces, after: Pieces) -> Pieces:
        """Make `prompts [CLS] (context [SEP]) text ([SEP] context)`. Context takes spare room."""
        tokenizer = self.block.collator.tokenizer
        separator = special(tokenizer.suffix)
        before, after = nearest(before, after, max(self.room - len(text) - 2 * len(separator), 0))
        head = join(
            special(self.front + tokenizer.prefix), before, *[separator] * bool(len(before))
        )
        tail = join(*[separator] * bool(len(after)), after)
        text = with_column(text, WORD, text[:, WORD] - text[0, WORD])
        return join(with_column(head, WORD, -1), text, with_column(tail, WORD, -1))

    def check(self, n_prompts: int) -> None:
        """Refuse a template that leaves no room, and an encoder that cannot take the mask."""
        if self.room < MAX_WORD_PIECES:
            length = len(self.front) // n_prompts
            most_pieces = self.block.collator.max_pieces
            most = (self.room + len(self.front) - MAX_WORD_PIECES) // length
            raise ValueError(
                f"{n_prompts} prompts take {len(self.front)} of the {most_pieces} pieces "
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
                f"'{self.block.settings.name}' {problem}. Name a BERT, RoBERTa, DistilBERT or "
                "ModernBERT encoder, set one_way_mask = false in the component's model, or use "
                "the default preset, whose anchored prompts work with any encoder."
            )

    @torch.no_grad()
    def leaks(self) -> bool:
        """Tell whether a text's states change, in float32, when the prompts do."""
        words = self.block.collator.tokenizer(["a", "short", "text"])
        text = [piece for pieces in words for piece in pieces]
        fronts = [self.front, text[-1:] * len(self.front)]
        read = self.read([special(front + text[:8]) for front in fronts])
        first, second = torch.cat([states[:, len(self.front) :] for _, states, _ in read])
        return not torch.allclose(first, second, atol=1e-4)
