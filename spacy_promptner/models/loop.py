"""A layer that reads whole sentences, run over Docs of any length in bounded stretches."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from spacy.tokens import Doc
from spacy.training import minibatch_by_words
from torch import Tensor

from ..preprocess.span_windows import WINDOW_WORDS, Text
from ..preprocess.words import read_words

_STRETCH_WORDS = 20_000

Layer = Callable[[Tensor, Sequence[str], Sequence[int]], Tensor]
"""From (words, width) states, the words and the sentences' lengths, to new states."""


def enrich(
    layer: Layer | None, docs: list[Doc], encoded: list[Tensor], *, overwrite: bool
) -> list[Text]:
    """overwrite: `encoded` is not needed again, so a long Doc's states need not be held twice."""
    readings = [read_words(doc) for doc in docs]
    words = [text for reading in readings for text in reading.texts]
    if layer is not None and words:
        sentences = (
            range(cut, min(cut + WINDOW_WORDS, end))
            for reading in readings
            for start, end in pairwise([*reading.starts, len(reading.texts)])
            for cut in range(start, end, WINDOW_WORDS)
        )
        states = join(encoded)
        enriched, first = states if overwrite else torch.empty_like(states), 0
        for stretch in minibatch_by_words(sentences, _STRETCH_WORDS):
            lengths = list(map(len, stretch))
            part = slice(first, first + sum(lengths))
            enriched[part] = layer(states[part], words[part], lengths)
            first = part.stop
        encoded = list(enriched.split(list(map(len, encoded))))
    return list(map(Text, encoded, (reading.starts for reading in readings)))


def join(states: Sequence[Tensor]) -> Tensor:
    """A long Doc comes alone, and is not copied."""
    return states[0] if len(states) == 1 else torch.cat(list(states))
