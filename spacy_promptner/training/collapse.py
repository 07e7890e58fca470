"""Noticing that all of a model's prompts give the same answer."""

import warnings
from collections.abc import Iterable
from typing import cast

from spacy.training import Example

from ..pipeline.base import SpanPipe
from .trainer.steps import Run

_SAMPLE_WORDS = 800
_FEWEST_SENTENCES = 5


def crowded_sample(examples: Iterable[Example], key: str) -> list[Example]:
    """Take the first few examples that have several spans."""
    sample, n_words = [], 0
    for example in examples:
        if len(example.reference.spans.get(key, ())) > 1:
            sample.append(example)
            if (n_words := n_words + len(example)) >= _SAMPLE_WORDS:
                break
    return sample


def warn_of_collapse(run: Run) -> None:
    """Warn if most sentences with several entities get just one answer from all the prompts."""
    pipe = cast(SpanPipe, run.nlp.get_pipe(run.name))
    counts = pipe.count_answers(crowded_sample(run.train or run.dev, pipe.key))
    n_single = sum(n_answers == 1 for _, n_answers in counts)
    if len(counts) < _FEWEST_SENTENCES or 2 * n_single <= len(counts):
        return
    model = f"--components.{run.name}.model"
    if not run.nlp.get_pipe_config(run.name)["model"]["pointing"]:
        remedy = f"Train again with {model}.pointing true, which starts the prompts apart."
    else:
        remedy = (
            "If that lasts, train again with a lower --training.optimizer.learn_rate.peak or "
            f"{model}.rate_scale."
        )
    warnings.warn(
        f"At update {run.state['step']:,}, all the prompts give one answer in {n_single} of "
        f"{len(counts)} sentences that have several entities, so the others are missed. {remedy}",
        stacklevel=1,
    )
