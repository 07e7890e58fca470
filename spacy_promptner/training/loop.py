"""spaCy's training steps, with tuned scores and a resumable state at each checkpoint."""

import random
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy
import torch
from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from spacy.training import Example
from spacy.training.loop import create_before_to_disk_callback, train_while_improving
from spacy.util import registry

from ..evaluation.sweep import Sweep
from ..evaluation.tuning import calibrate
from . import checkpoints
from .examples import augment, augmenter_of

_COLUMNS = {
    "P": "spans_{}_p",
    "R": "spans_{}_r",
    "F1": "spans_{}_f",
    "Detector": "detector_{}_f",
    "Classifier": "classifier_{}_acc",
}


@dataclass
class Run:
    """A pipeline that is ready to train.

    train: Not yet augmented. state: What a checkpoint saves to resume from.
    stream: Gives the examples of a numbered epoch, a buffer at a time, in the place of `train`.
    """

    nlp: Language
    name: str
    train: list[Example]
    dev: list[Example]
    output: Path
    state: dict[str, Any]
    stream: Callable[[int], Iterator[list[Example]]] | None = None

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

    batches = _batches(run, settings["batcher"], settings["seed"])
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
    period, n_steps, history = settings["eval_frequency"], 0, []
    losses: Counter[str] = Counter()
    before_to_disk = create_before_to_disk_callback(settings["before_to_disk"])
    with _logging(run, settings["logger"]) as log_step:
        for _, info, _ in steps:
            state["step"] += 1
            n_steps += 1
            losses.update({name: float(loss) for name, loss in info["losses"].items()})
            info["losses"].clear()
            left = run.max_steps - state["step"]
            if left and (state["step"] % period or left < period / 2):
                log_step(None)
                yield None
                continue
            threshold, scores = _evaluate(run)
            shown = {title: scores[name] for title, name in run.columns.items() if name in scores}
            # Without dev data every score is 0, and the tie goes to the latest weights.
            score, saved = shown.get("F1", 0.0), before_to_disk(nlp)
            if is_best := score >= state["best_score"]:
                state["best_score"] = score
                checkpoints.save_best(saved, run.output)
            checkpoints.save_last(saved, optimizer, state, run.output)
            history.append((score, state["step"]))
            info |= {"step": state["step"], "score": score, "other_scores": scores}
            info |= {"losses": {name: losses[name] for name in nlp.pipe_names}}
            last = str(run.output / checkpoints.LAST)
            log_step({**info, "checkpoints": history, "output_path": last})
            yield Checkpoint(losses[run.name] / n_steps, threshold, shown, is_best)
            losses, n_steps = Counter(), 0


@contextmanager
def _logging(run: Run, logger: Callable) -> Iterator[Callable[[dict[str, Any] | None], None]]:
    """Start the logger if it is the user's. The presets' own would repeat the command's table."""
    if not any(name.startswith("training.logger") for name in run.state["options"]["overrides"]):
        yield lambda info: None
        return
    log_step, finalize = logger(run.nlp, sys.stdout, sys.stderr)
    try:
        yield log_step
    finally:
        finalize()


def _batches(run: Run, batcher: Callable, seed: int) -> Iterator[tuple[int, list[Example]]]:
    """Augment and shuffle each epoch by its number alone, so that it can be replayed."""
    augmenter = augmenter_of(run.nlp, "train")
    for epoch in count():
        if run.stream is not None:
            for i, examples in enumerate(run.stream(epoch)):
                random.seed(f"{seed}/{epoch}/{i}")
                yield from [(epoch, batch) for batch in batcher(examples)]
            continue
        random.seed(f"{seed}/{epoch}")
        if augmenter is not None:
            numpy.random.seed(random.getrandbits(32))
        examples = augment(run.nlp, augmenter, run.train)
        if not examples:
            raise ValueError("The augmenter gave no example in a whole epoch. Let it yield some.")
        for batch in list(batcher(random.sample(examples, len(examples)))):
            yield epoch, batch


def _evaluate(run: Run) -> tuple[float, dict[str, Any]]:
    """Put the calibration, the threshold and its scores in the pipeline that is to be saved."""
    config = run.nlp.get_pipe_config(run.name)
    if not run.dev:
        return config["threshold"], {}
    sweep = Sweep(run.nlp, run.name, run.dev)
    if run.state["kept"] and len(sweep.pipe.parts) > 1:  # the frozen parts keep their threshold
        calibrate(sweep, run.state["kept"])
    elif run.state["calibrate"]:
        calibrate(sweep)
        if run.state["tune"]:
            config["threshold"] = sweep.best_threshold()
    scores = sweep.scores(config["threshold"])
    key = config["spans_key"]
    own = (f"spans_{key}_", f"detector_{key}_", f"classifier_{key}_")
    run.nlp.meta["performance"] = {k: v for k, v in scores.items() if k.startswith(own)}
    return config["threshold"], {name: x for name, x in scores.items() if x is not None}
