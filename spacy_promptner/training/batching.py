"""Training batches with an even number of words and little padding."""

import random
from collections.abc import Callable, Iterable, Iterator, Sized
from functools import partial
from typing import TypeVar

from spacy.util import minibatch, registry

Item = TypeVar("Item", bound=Sized)

_BUFFER = 50_000


@registry.batchers("spacy-promptner.batch_by_length.v1")
def make_batcher_v1(words: int = 400) -> Callable[[Iterable[Item]], Iterator[list[Item]]]:
    """Batch examples of like length up to a number of words, and shuffle the batches."""
    return partial(batch_by_length, words=words)


def batch_by_length(examples: Iterable[Item], words: int) -> Iterator[list[Item]]:
    for buffer in minibatch(examples, _BUFFER):
        batches: list[list[Item]] = []
        size = 0
        for example in sorted(buffer, key=len):
            if not batches or size + len(example) > words:
                batches.append([])
                size = 0
            batches[-1].append(example)
            size += len(example)
        random.shuffle(batches)
        yield from batches
