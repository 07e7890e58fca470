"""Two pipelines' scores and speed on the same examples."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from spacy.language import Language
from spacy.training import Example
from spacy.util import minibatch

from ..pipeline.base import SpanPipe


class Result(NamedTuple):
    scores: dict[str, Any]
    f1: float
    words_per_second: int


def compare(pipelines: Sequence[Language], name: str, examples: list[Example]) -> list[Result]:
    """The pipelines take turns, so that a change in the machine's speed falls on all alike."""
    seconds = [0.0] * len(pipelines)
    predicted: list[list[Example]] = [[] for _ in pipelines]
    for nlp in pipelines:
        nlp(examples[0].predicted.copy())  # the first call sets the runtime up
    for batch in minibatch(examples, pipelines[0].batch_size):
        for i, nlp in enumerate(pipelines):
            docs = [example.predicted.copy() for example in batch]
            started = time.perf_counter()
            docs = list(nlp.pipe(docs))
            seconds[i] += time.perf_counter() - started
            predicted[i] += map(Example, docs, (example.reference for example in batch))
    n_words = sum(len(example.predicted) for example in examples)
    results = []
    for nlp, pairs, taken in zip(pipelines, predicted, seconds, strict=True):
        pipe = cast(SpanPipe, nlp.get_pipe(name))
        scores = pipe.score(pairs)
        f1 = float(scores.get(f"spans_{pipe.key}_f") or 0)
        results.append(Result(scores, f1, round(n_words / taken)))
    return results
