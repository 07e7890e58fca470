"""Platt scaling: a model's scores turned into the share of such spans that are right."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

_EDGE = 1e-7  # float32 has no number between this far below 1 and 1
_PULL = 2.0  # towards no change, so that a handful of spans moves the scores little
_MIN_SLOPE = 0.1


class Calibration(NamedTuple):
    """A line through the log-odds. It rises, so it keeps the order of the scores."""

    slope: float = 1.0
    shift: float = 0.0

    @classmethod
    def fit(cls, scores: Sequence[float], right: Sequence[bool]) -> Self:
        odds, signs = _log_odds(scores), numpy.where(right, 1.0, -1.0)

        def loss(line: NDArray[numpy.float64]) -> float:
            likelihood = log_expit(signs * (line[0] * odds + line[1])).sum()
            return float(_PULL * numpy.square(line - cls()).sum() - likelihood)

        best = minimize(loss, cls(), bounds=[(_MIN_SLOPE, None), (None, None)])
        return cls(*best.x.round(3).tolist())

    def apply(self, scores: NDArray[numpy.float32]) -> NDArray[numpy.float32]:
        """0 means that a label is ruled out, so it stays 0 and nothing else becomes 0."""
        if self == Calibration():
            return scores
        scaled = expit(self.slope * _log_odds(scores) + self.shift)
        return numpy.where(scores > 0, scaled.clip(min=1e-37), 0).astype(numpy.float32)

    def carry(self, threshold: float, source: Self) -> float:
        """RETURNS: The threshold that keeps the spans which this one keeps under `source`."""
        odds = (logit(threshold) - source.shift) / source.slope
        return round(float(expit(self.slope * odds + self.shift)), 4)


def _log_odds(scores: ArrayLike) -> NDArray[numpy.float64]:
    return logit(numpy.asarray(scores, dtype=numpy.float64).clip(1e-37, 1 - _EDGE))
