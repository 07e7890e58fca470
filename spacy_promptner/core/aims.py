"""The least recall or precision that a user asks for, and what tuning made of it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from math import ceil, floor
from typing import Any, Literal, NamedTuple, Self

Metric = Literal["recall", "precision"]
Threshold = float | Mapping[str, float]
"""One for all labels, or that of each."""
Wanted = float | str | Sequence[str] | Mapping[Any, float] | None
"""0.8, "PER=0.9,0.8", {"PER": 0.9, None: 0.8}, or "none" to drop a saved aim."""


class Aim(NamedTuple):
    """goals: The least for each named label, and under None for all entities together.

    An aim without goals stands for the wish to drop a saved one.
    """

    metric: Metric
    goals: dict[str | None, float]

    @classmethod
    def parse(cls, min_recall: Wanted, min_precision: Wanted) -> Self | None:
        options: dict[Metric, Wanted] = {"recall": min_recall, "precision": min_precision}
        aims = [cls(x, _goals(value, x)) for x, value in options.items() if value is not None]
        if len(aims) > 1:
            raise ValueError(
                "--min-recall and --min-precision pull the threshold opposite ways. Give one: "
                "the other measure is then as good as that allows."
            )
        return aims[0] if aims else None

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        return cls(values["metric"], {label: _share(least) for label, least in values["goals"]})

    def to_dict(self) -> dict[str, Any]:
        return {"metric": self.metric, "goals": list(map(list, self.goals.items()))}

    @property
    def option(self) -> str:
        return f"--min-{self.metric}"

    @property
    def value(self) -> str:
        """What the option is given for this aim."""
        parts = (f"{x}={least}" if x else str(least) for x, least in self.goals.items())
        return ",".join(parts) or "none"

    def __str__(self) -> str:
        goals = [f"{100 * least:g}% {scope(x)}" for x, least in self.goals.items()]
        return f"a {self.metric} of {listed(goals)}" if goals else "none"

    def check_labels(self, labels: Collection[str]) -> None:
        if unknown := [x for x in self.goals if x is not None and x not in labels]:
            raise ValueError(
                f"The aim {self.option} {self.value} names {unknown}, but the model's labels are "
                f"{sorted(labels)}. Give {self.option} with some of these, spelled alike."
            )


NO_AIM = Aim("recall", {})


class Standing(NamedTuple):
    """How one goal fares on dev data.

    assured: What is reached, less the margin. n_gold: The dev data's entities that it concerns.
    n_needed: How many it would take at least, or None if the model alone is at fault.
    """

    label: str | None
    least: float
    reached: float
    assured: float
    n_gold: int
    n_needed: int | None

    @property
    def is_met(self) -> bool:
        return self.assured >= self.least


class Aimed(NamedTuple):
    """The thresholds that were picked for an aim.

    threshold: That of most labels. The rest of this holds only while the pipe has that one.
    standings: Those of the goals that were measured with the present weights.
    """

    threshold: float
    label_thresholds: dict[str, float]
    standings: tuple[Standing, ...] = ()

    def of(self, labels: Iterable[str]) -> Threshold:
        own, shared = self.label_thresholds, self.threshold
        return {label: own.get(label, shared) for label in labels} if own else shared

    @property
    def shortfall(self) -> float:
        """How far the goals are missed, on average."""
        return sum(max(x.least - x.assured, 0) / len(self.standings) for x in self.standings)


def in_force(aimed: Aimed | None, threshold: float) -> Aimed:
    """A threshold that the user has set since is for every label."""
    return aimed if aimed and aimed.threshold == round(threshold, 10) else Aimed(threshold, {})


def choose_aim(given: Aim | None, saved: Aim | None) -> Aim | None:
    return saved if given is None else given if given.goals else None


def scope(label: str | None) -> str:
    return "overall" if label is None else f"for {label}"


def threshold_text(threshold: float, label_thresholds: Mapping[str, float]) -> str:
    own = ", ".join(f"{label} {value:g}" for label, value in label_thresholds.items())
    return f"{threshold:g} ({own})" if own else f"{threshold:g}"


def explain_aim(aim: Aim, standings: Sequence[Standing]) -> str:
    """Say that an aim is met, or else what can be had, and what the aim would take."""
    if misses := [_explain(aim.metric, x) for x in standings if not x.is_met]:
        return "\n".join([f"The aim, {aim}, is NOT met.", *misses])
    reached = listed(f"{100 * x.reached:.1f}% {scope(x.label)}" for x in standings)
    return f"The aim, {aim}, is met with a margin. The dev data shows {reached}."


def listed(items: Iterable[str], conjunction: str = "and") -> str:
    *first, last = items
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def _explain(metric: Metric, standing: Standing) -> str:
    label, least, reached, assured, n_gold, n_needed = standing
    kind = "entities" if label is None else f"{label} entities"
    best = (
        f"The best {metric} {scope(label)} is {100 * reached:.1f}%. With a margin for the dev "
        f"data's {n_gold:,} {kind}, that supports {floor(100 * assured) / 100:g}."
    )
    needs = ["a better model"] if n_gold and reached <= least else []
    if n_needed is not None:
        unit = 10 ** max(len(str(n_needed)) - 2, 0)
        needs.append(f"dev data with at least {ceil(n_needed / unit) * unit:,}")
    found = best if n_gold else f"The dev data has no {kind}."
    return f"{found} An aim of {least:g} takes {' and '.join(needs) or 'more dev data'}."


def _goals(wanted: Wanted, metric: Metric) -> dict[str | None, float]:
    """Put the labels in order, and the overall goal last."""
    pairs: list[tuple[Any, Any]]
    if isinstance(wanted, Mapping):
        pairs = list(wanted.items())
    else:
        text = ",".join(map(str, wanted)) if isinstance(wanted, list | tuple) else str(wanted)
        if text.strip().lower() == "none":
            return {}
        parts = (part.rpartition("=") for part in text.split(",") if part.strip())
        pairs = [(label.strip() if sign else None, number) for label, sign, number in parts]
    goals = {label: _share(number) for label, number in pairs}
    is_named = all(label is None or (label and isinstance(label, str)) for label in goals)
    if not (pairs and is_named and all(0 < least < 1 for least in goals.values())):
        shown = wanted if isinstance(wanted, Mapping) else text
        raise ValueError(
            f"--min-{metric} is {shown!r}. Give a number above 0 and below 1, such as 0.95, or "
            "one for each of some labels, such as PER=0.98,LOC=0.9. 'none' drops a saved aim."
        )
    if len(goals) < len(pairs):
        raise ValueError(
            f"--min-{metric} is {text!r}, which sets one goal twice. Name each label once, and "
            "give at most one number without a label."
        )
    return {label: goals[label] for label in sorted(goals, key=lambda x: (x is None, x))}


def _share(number: Any) -> float:
    """Round, so that it is the same after it has been saved."""
    try:
        return round(float(number), 10)
    except (TypeError, ValueError):
        return 0.0
