"""spaCy's training steps, with tuned scores and a resumable state at each checkpoint."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

import torch
from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from spacy.training import Example
from spacy.training.loop import train_while_improving
from spacy.util import registry

from ..evaluation.sweep import Sweep
from . import checkpoints
from .tuning import calibrate

_COLUMNS = {
    "P": "spans_{}_p",
    "R": "spans_{}_r",
    "F1": "spans_{}_f",
    "Detector": "detector_{}_f",
    "Classifier": "classifier_{}_acc",
}


@dataclass
class Run:
    """A pipeline that is ready to train. `state` is what a checkpoint saves to resume from."""

    nlp: Language
    name: str
    train: list[Example]
    dev: list[Example]
    output: Path
    state: dict[str, Any]

    @property
    def max_steps(self) -> int:
        return int(self.nlp.config["training"]["max_steps"])

    @property
    def columns(self) -> dict[str, str]:
        """The titles and names of the scores to show."""
        pipe: Any = self.nlp.get_pipe(self.name)
        return {
            title: name.format(pipe.key)
            for title, name in _COLUMNS.items()
            if pipe._score_names.get(name)
        }


class Checkpoint(NamedTuple):
    """The mean loss since the last checkpoint, and the scores on dev data if there is any."""

    loss: float
    threshold: float
    scores: dict[str, float]
    is_best: bool


def train(run: Run) -> Iterator[Checkpoint | None]:
    """Yield after each update: a record if a checkpoint has just been saved, or else None.

    `spacy.training.loop.train` would not do: it clears the output folder, always starts from
    step 0, and deletes the best model before it writes the next.
    """
    nlp, state = run.nlp, run.state
    settings = registry.resolve(nlp.config.interpolate()["training"], schema=ConfigSchemaTraining)
    optimizer, first_step = settings["optimizer"], state["step"]
    if first_step:
        checkpoints.restore_moments(nlp, optimizer, state, run.output)
        for _ in range(first_step):
            optimizer.step_schedules()

    def before_update(nlp: Language, place: dict[str, Any]) -> None:
        # Seeding each step makes a resumed run draw the same dropout as an unbroken one.
        torch.manual_seed(settings["seed"] * 1_000_003 + state["step"])
        if settings["before_update"]:
            settings["before_update"](nlp, {**place, "step": state["step"]})

    batches = _batches(run.train, settings["batcher"], settings["seed"])
    steps = train_while_improving(
        nlp,
        optimizer,
        islice(batches, first_step, run.max_steps),
        lambda: (0.0, {}),  # the evaluation is ours, on steps counted from the run's start
        dropout=settings["dropout"],
        eval_frequency=run.max_steps,
        accumulate_gradient=settings["accumulate_gradient"],
        patience=0,
        max_steps=0,
        exclude=settings["frozen_components"],
        annotating_components=settings["annotating_components"],
        before_update=before_update,
    )
    period = settings["eval_frequency"]
    losses = []
    for _, info, _ in steps:
        state["step"] += 1
        losses.append(info["losses"].pop(run.name, 0.0))
        left = run.max_steps - state["step"]
        if left and (state["step"] % period or left < period / 2):
            yield None
            continue
        threshold, scores = _evaluate(run)
        # Without dev data every score is 0, and the tie goes to the latest weights.
        is_best = scores.get("F1", 0.0) >= state["best_score"]
        if is_best:
            state["best_score"] = scores.get("F1", 0.0)
            checkpoints.save_best(nlp, run.output)
        checkpoints.save_last(nlp, optimizer, state, run.output)
        yield Checkpoint(sum(losses) / len(losses), threshold, scores, is_best)
        losses = []


def _batches(
    examples: list[Example], batcher: Callable, seed: int
) -> Iterator[tuple[int, list[Example]]]:
    """Shuffle each epoch by its number alone, so that the order can be replayed."""
    for epoch in count():
        random.seed(f"{seed}/{epoch}")
        for batch in list(batcher(random.sample(examples, len(examples)))):
            yield epoch, batch


def _evaluate(run: Run) -> tuple[float, dict[str, float]]:
    """Put the calibration, the threshold and its scores in the pipeline that is to be saved."""
    config = run.nlp.get_pipe_config(run.name)
    if not run.dev:
        return config["threshold"], {}
    sweep = Sweep(run.nlp, run.name, run.dev)
    if run.state.get("calibrate", True):
        calibrate(sweep)
        if run.state["tune"]:
            config["threshold"] = sweep.best_threshold()
    scores = sweep.scores(config["threshold"])
    key = config["spans_key"]
    own = (f"spans_{key}_", f"detector_{key}_", f"classifier_{key}_")
    run.nlp.meta["performance"] = {k: v for k, v in scores.items() if k.startswith(own)}
    return config["threshold"], {
        title: scores[name] for title, name in run.columns.items() if name in scores
    }
