"""The thresholds that meet an aim on dev data, at the least cost in F1."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from math import ceil
from typing import NamedTuple

import numpy
from numpy.typing import NDArray

from ..core.aims import Aim, Aimed, Standing
from ..core.calibration import log_odds, sigmoid
from .margins import Clusters, fewest_trials, measure
from .sweep import THRESHOLDS, Sweep

_RISK = 0.05  # that any of an aim's goals fails on other text
# A threshold that a user passes is told from the tuned one by its value. So where labels have
# their own, the tuned one is never round: no step is, and a round one is nudged.
_STEPS = [x for x in sigmoid(numpy.arange(-6.95, 7, 0.1)).round(4).tolist() if x != round(x, 3)]
_NUDGE = 0.0001
_NEARLY = 0.002  # of the best that can be had, which is not worth a far worse threshold
_ROUNDS = 4


class _Choice(NamedTuple):
    shared: float
    own: dict[str, float]

    def aimed(self) -> Aimed:
        own = {label: value for label, value in self.own.items() if value != self.shared}
        is_nudged = bool(own) and self.shared in THRESHOLDS
        shared = round(self.shared + _NUDGE, 4) if is_nudged else self.shared
        return Aimed(shared, dict(self.own) if is_nudged else own)


class _Trials(NamedTuple):
    """For recall, the gold entities. For precision, the predicted ones.

    columns: The number of each one's label, or one past the last if the model lacks that.
    scores: -1 for an entity that is not found.
    """

    columns: NDArray[numpy.int64]
    scores: NDArray[numpy.float64]
    is_right: NDArray[numpy.bool_]
    clusters: NDArray[numpy.int64]


def meet_aim(
    sweep: Sweep, aim: Aim, kept: Collection[str] = (), saved: Aimed | None = None
) -> Aimed:
    """Start from the threshold with the best F1, and move as little as each goal allows.

    Only a label that the aim names gets a threshold of its own. For calibrated scores one
    threshold is best, and more would fit the dev data's noise. A goal that cannot be met is
    approached.

    kept: Labels that the data does not cover. Their thresholds stay as `saved` has them, and so do
        the standings of their goals, unless those have changed.
    """
    own, settled, hopeless = {}, {}, dict[str | None, Standing]()
    if saved is not None:
        own = {label: saved.label_thresholds.get(label, saved.threshold) for label in kept}
        if (old := sweep.pipe.cfg["aim"]) and old.metric == aim.metric:
            same = (x for x in saved.standings if aim.goals.get(x.label) == x.least)
            settled = {x.label: x for x in same if x.label in own}
    search, choice = _Search(sweep, aim, own), _Choice(sweep.best_threshold(), own)
    for _ in range(_ROUNDS):  # labels compete for spans, so one goal's move can undo another's
        before = choice
        for goal in (x for x in aim.goals if x not in hopeless and x not in settled):
            if not search.exact(goal, choice).is_met:
                choice, standing = search.move(goal, choice)
                hopeless |= {} if standing.is_met else {goal: standing}
        if choice == before:
            break
    standings = {goal: search.exact(goal, choice) for goal in aim.goals} | settled
    for goal, best in hopeless.items():
        fewest = fewest_entities(aim)[goal]
        n_needed = best.n_needed or (fewest if best.n_gold < fewest else None)
        standings[goal] = standings[goal]._replace(n_needed=n_needed)
    return choice.aimed()._replace(standings=tuple(standings.values()))


def fewest_entities(aim: Aim) -> dict[str | None, int]:
    """Count the dev entities that each goal takes, even of a model that makes no mistake."""
    return {x: fewest_trials(least, _RISK / len(aim.goals)) for x, least in aim.goals.items()}


class _Search:
    def __init__(self, sweep: Sweep, aim: Aim, kept: Mapping[str, float]) -> None:
        self._sweep, self._aim, self._kept = sweep, aim, kept
        self._labels: tuple[str, ...] = sweep.pipe.labels
        self._risk = _RISK / len(aim.goals)
        self._gold = [(i, entity) for i, own in enumerate(sweep.gold) for entity in own]
        self._n_gold = Counter[str | None](entity.label for _, entity in self._gold)
        self._n_gold[None] = len(self._gold)
        self._clusters = Clusters(sweep.examples)
        self._gold_clusters = self._clusters.of(self._gold)
        self._last: tuple[list[float], _Trials] | None = None

    def exact(self, goal: str | None, choice: _Choice) -> Standing:
        return self._standing(goal, choice, self._trials(choice))

    def move(self, goal: str | None, choice: _Choice) -> tuple[_Choice, Standing]:
        """Find the nearest choice that meets a goal, or else the one that comes closest."""
        if goal in self._kept:
            return choice, self.exact(goal, choice)
        moved = self._mover(goal, choice)
        start = choice.shared if goal is None else choice.own.get(goal, choice.shared)
        nearest = abs(log_odds(_STEPS) - log_odds(start)).argsort(kind="stable")
        # One decoding serves for all steps, as long as a span yields only to better scores.
        rough = None if self._sweep.has_ranks else self._trials(moved(_STEPS[0]))
        tried = [(choice, self.exact(goal, choice))]
        for option in (moved(_STEPS[i]) for i in nearest):
            if rough is None or (standing := self._standing(goal, option, rough)).is_met:
                standing = self.exact(goal, option)
                if standing.is_met:
                    return option, standing
            tried.append((option, standing))
        best = max(standing.assured for _, standing in tried)
        option, standing = next(x for x in tried if x[1].assured >= best - _NEARLY)
        n_needed = min((x.n_needed for _, x in tried if x.n_needed), default=None)
        return option, standing._replace(n_needed=n_needed)

    def _mover(self, goal: str | None, choice: _Choice) -> Callable[[float], _Choice]:
        if goal is not None:
            return lambda step: _Choice(choice.shared, choice.own | {goal: step})
        further = min if self._aim.metric == "recall" else max

        def with_shared(step: float) -> _Choice:
            own = {label: further(value, step) for label, value in choice.own.items()}
            return _Choice(step, own | dict(self._kept))

        return with_shared

    def _thresholds(self, choice: _Choice) -> list[float]:
        shared, own, _ = choice.aimed()
        return [own.get(label, shared) for label in self._labels]

    def _trials(self, choice: _Choice) -> _Trials:
        thresholds = self._thresholds(choice)
        if self._last is None or self._last[0] != thresholds:
            self._last = thresholds, self._decode(thresholds)
        return self._last[1]

    def _decode(self, thresholds: list[float]) -> _Trials:
        sweep, by_label = self._sweep, dict(zip(self._labels, thresholds, strict=True))
        found = sweep.predictions(by_label if len(set(thresholds)) > 1 else thresholds[0])
        mentions, clusters = self._gold, self._gold_clusters
        if self._aim.metric == "precision":
            judged = (i for i, is_annotated in enumerate(sweep.data.is_annotated) if is_annotated)
            mentions = [(i, entity) for i in judged for entity in found[i]]
            clusters = self._clusters.of(mentions)
        columns = {label: column for column, label in enumerate(self._labels)}
        return _Trials(
            numpy.array([columns.get(x.label, len(columns)) for _, x in mentions], "int64"),
            numpy.array([found[i].get(x, -1.0) for i, x in mentions], "float64"),
            numpy.array([x in sweep.gold[i] for i, x in mentions], "bool"),
            clusters,
        )

    def _standing(self, goal: str | None, choice: _Choice, trials: _Trials) -> Standing:
        is_found = trials.scores > numpy.array([*self._thresholds(choice), 1.0])[trials.columns]
        counts = is_found | (self._aim.metric == "recall")
        if goal is not None:
            counts &= trials.columns == self._labels.index(goal)
        rate = measure((is_found & trials.is_right)[counts], trials.clusters[:, counts], self._risk)
        least, n_gold = self._aim.goals[goal], self._n_gold[goal]
        growth = rate.growth(least)
        n_needed = None if growth is None else ceil(growth * n_gold)
        return Standing(goal, least, rate.share, rate.assured, n_gold, n_needed)
