"""A run's aim: the checks at its start, the ranks of its checkpoints, and the verdict."""

import warnings
from collections import Counter

from spacy.language import Language

from ..core.aims import Aim, Aimed, explain_aim, scope, threshold_text
from ..evaluation.aiming import fewest_entities
from ..pipeline.base import SpanPipe
from ..util.terminal import show
from .config.builder import ConfigBuilder

_SHORTFALL_WEIGHT = 4  # the F1 that a checkpoint may give up to come one point nearer to the aim


def check_aim(builder: ConfigBuilder, *, has_dev: bool) -> None:
    if (aim := builder.options.aim) is None:
        return
    is_sources = builder.source and builder.source.pipe.cfg["aim"] == aim
    whose, way_out = "The aim", f"leave {aim.option} out"
    if is_sources:
        whose, way_out = "The source's aim", f"drop the aim with {aim.option} none"
    if not has_dev:
        raise ValueError(f"{whose}, {aim}, needs dev data to tune on. Give some, or {way_out}.")
    if (setting := f"components.{builder.name}.threshold") in builder.options.overrides:
        raise ValueError(
            f"{whose}, {aim}, picks the threshold, and --{setting} sets it. Remove that, or "
            f"{way_out}."
        )


def check_same_aim(given: Aim | None, saved: Aim | None, run: str) -> None:
    if given is not None and (given if given.goals else None) != saved:
        began = f"{saved.option} {saved.value}" if saved else "no aim"
        raise ValueError(
            f"Cannot resume {run} with {given.option} {given.value}: it was started with {began}. "
            "Leave the option out, and give it to `spacy promptner tune` afterwards."
        )


def set_aim(pipe: SpanPipe, aim: Aim | None, dev_labels: Counter[str]) -> None:
    """Give an initialised pipe the run's aim, in the place of any that it has inherited."""
    old, aimed = pipe.cfg["aim"], pipe.cfg["aimed"] if aim else None
    if aim and aimed and old.metric != aim.metric:
        aimed = aimed._replace(standings=())
    pipe.cfg |= {"aim": aim, "aimed": aimed}
    if aim is None:
        return
    aim.check_labels(pipe.labels)
    measured = {(x.label, x.least) for x in aimed.standings} if aimed else set()
    for label, fewest in fewest_entities(aim).items():
        n = dev_labels.total() if label is None else dev_labels[label]
        if n < fewest and (label, aim.goals[label]) not in measured:
            warnings.warn(
                f"The dev data is too small for a {aim.metric} of {aim.goals[label]:g} "
                f"{scope(label)}: that takes at least {fewest:,} entities, and it has {n:,}. "
                "Training goes on, and the model can be tuned on more data later.",
                stacklevel=1,
            )


def tell_of_aim(nlp: Language) -> None:
    """Say whether a trained pipeline meets its aim. A miss is a warning."""
    for cfg in (pipe.cfg for _, pipe in nlp.components if isinstance(pipe, SpanPipe)):
        if not (cfg["aim"] and cfg["aimed"]):
            continue
        verdict = explain_aim(cfg["aim"], cfg["aimed"].standings)
        if cfg["aimed"].shortfall:
            threshold = threshold_text(*cfg["aimed"][:2])
            warnings.warn(
                f"{verdict}\nThe model is kept, at the threshold that comes closest: {threshold}. "
                "`spacy promptner tune` takes more dev data or another aim, and needs no training.",
                stacklevel=1,
            )
        else:
            show(verdict)


def merit(f1: float, aimed: Aimed | None) -> float:
    """Rank a checkpoint. One that misses the aim gets from -1 to below 0."""
    if aimed is None or not aimed.shortfall:
        return f1
    return (f1 - 1 - _SHORTFALL_WEIGHT * aimed.shortfall) / (1 + _SHORTFALL_WEIGHT)
