"""Training batches with an even number of words and little padding."""

import random
from collections.abc import Callable, Iterable, Iterator, Sized
from functools import partial
from typing import TypeVar

from spacy.training import Example
from spacy.util import minibatch, registry

from ..data.layouts import is_copy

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


def as_planned(batcher: Callable, examples: list[Example], n_batches: int) -> list[list[Example]]:
    """Give an epoch the batches that the schedule counts on, although its copies vary in number.

    Copies are left out where there are too many, and batches are halved where there are too few.
    """
    copies = [id(x) for x in examples if is_copy(x)]
    step = len(copies) // 20 + 1
    while len(batches := list(batcher(examples))) > n_batches and copies:
        left_out, copies = set(copies[:step]), copies[step:]
        examples = [x for x in examples if id(x) not in left_out]
    n_missing, planned = n_batches - len(batches), []
    for batch in batches:
        is_halved = n_missing > 0 and len(batch) > 1
        planned += [batch[::2], batch[1::2]] if is_halved else [batch]
        n_missing -= is_halved
    return planned
