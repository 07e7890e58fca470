"""How far the differences between two models could be due to the choice of texts."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import NormalDist
from typing import NamedTuple

import numpy
from numpy.typing import NDArray

MEASURES = {"f": "F1", "p": "Precision", "r": "Recall", "coverage": "Coverage"}
_RESAMPLES, _AT_ONCE = 2000, 50


class Outcome(NamedTuple):
    """A span that is in the gold or that either model found.

    unit: The number of its document, or of its sentence.
    is_found, is_covered: By the first model and by the second. Only gold is covered.
    """

    unit: int
    label: str
    is_gold: bool
    is_found: tuple[bool, bool]
    is_covered: tuple[bool, bool]


class Change(NamedTuple):
    """Both models' scores, and the first less the second with its 95% interval."""

    own: float
    other: float
    difference: float
    low: float
    high: float


def paired_bootstrap(
    outcomes: Iterable[Outcome], n_units: int
) -> dict[str | None, dict[str, Change]]:
    """Give the change in each of the `MEASURES`, by label and under None.

    Each resample draws units with replacement, the same ones for both models.
    """
    groups: dict[str | None, list[Outcome]] = defaultdict(list, {None: []})
    for outcome in outcomes:
        groups[None].append(outcome)
        groups[outcome.label].append(outcome)
    tables = {name: _count(group) for name, group in groups.items()}
    rng, differences = numpy.random.default_rng(0), defaultdict(list)
    for _ in range(_RESAMPLES // _AT_ONCE):
        draws = rng.integers(n_units, size=(_AT_ONCE, n_units))
        weights = numpy.array([numpy.bincount(row, minlength=n_units) for row in draws], float)
        for name, (units, table) in tables.items():
            differences[name].append(numpy.subtract(*_measure(weights[:, units] @ table)))
    results = {}
    for name, (units, table) in tables.items():
        own, other = _measure(table.sum(0))
        tail = _tail(len(units))
        low, high = numpy.quantile(numpy.concatenate(differences[name]), [tail, 1 - tail], axis=0)
        rows = numpy.stack([own, other, own - other, low, high], 1).tolist()
        results[name] = {key: Change(*row) for key, row in zip(MEASURES, rows, strict=True)}
    return results


def _count(outcomes: list[Outcome]) -> tuple[NDArray, NDArray]:
    """Give the units that count, and for each the sums that `_measure` takes."""
    units, rows = numpy.unique(numpy.array([x.unit for x in outcomes], int), return_inverse=True)
    flags = numpy.array([(x.is_gold, *x.is_found, *x.is_covered) for x in outcomes], float)
    flags = flags.reshape(-1, 5)
    table = numpy.zeros((len(units), 7))
    numpy.add.at(table, rows, numpy.hstack([flags, flags[:, :1] * flags[:, 1:3]]))
    return units, table


def _measure(sums: NDArray) -> tuple[NDArray, NDArray]:
    """sums (..., 7): The gold spans, and then each model's found, covered and right ones.

    RETURNS (..., measures): The first model's scores, and the second's.
    """
    gold, found, covered, right = numpy.split(sums, [1, 3, 5], -1)
    ratios = (2 * right, gold + found), (right, found), (right, gold), (covered, gold)
    scores = numpy.stack([part / numpy.maximum(whole, 1) for part, whole in ratios], -1)
    return scores[..., 0, :], scores[..., 1, :]


def _tail(n_units: int) -> float:
    """Give the share of the resamples to leave out at each end.

    Those of a few units vary too little. So the interval is widened to match Student's t, whose
    quantile comes from a series, since an export runs without SciPy.
    """
    normal, freedom = NormalDist(), max(n_units - 1, 1)
    z = normal.inv_cdf(0.975)
    t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    return normal.cdf(-t * (1 + 1 / freedom) ** 0.5)
