"""Platt scaling: a model's scores turned into the share of such spans that are right."""

from functools import lru_cache
from typing import NamedTuple, Self

import numpy
from numpy.typing import ArrayLike, NDArray

_EDGE = 1e-7  # float32 has no number between this far below 1 and 1
_TINY = 1e-30  # near here, scores are clipped
_ROOM = 0.999


class Calibration(NamedTuple):
    """A line through the log-odds. It rises, so it keeps the order of the scores."""

    slope: float = 1.0
    shift: float = 0.0

    def apply(self, scores: NDArray[numpy.float32]) -> NDArray[numpy.float32]:
        """Scale scores. 0 rules a label out, so it stays 0 and nothing else becomes 0."""
        if self == Calibration():
            return scores
        scaled = sigmoid(self.slope * log_odds(scores) + self.shift)
        return numpy.where(scores > 0, scaled.clip(min=1e-37), 0).astype(numpy.float32)

    def carry(self, threshold: float, source: Self) -> float:
        """Find the threshold that keeps the spans which this one keeps under `source`."""
        if threshold in (0, 1):
            return float(threshold)
        odds = (log_odds(threshold) - source.shift) / source.slope
        return round(float(sigmoid(self.slope * odds + self.shift)), 4)


@lru_cache(maxsize=256)
def raw_floor(calibration: Calibration, threshold: float) -> float:
    """Give a score at or below which none is scaled to above the threshold, with room to round."""
    if threshold < _TINY:
        return min(threshold, 0.0)
    odds = (log_odds(threshold * _ROOM) - calibration.shift) / calibration.slope
    floor = float(sigmoid(odds)) * _ROOM
    return 0.0 if floor < _TINY else floor


def sigmoid(logits: NDArray) -> NDArray:
    return numpy.exp(-numpy.logaddexp(0, -logits))


def log_odds(scores: ArrayLike) -> NDArray[numpy.float64]:
    clipped = numpy.asarray(scores, dtype=numpy.float64).clip(1e-37, 1 - _EDGE)
    return numpy.log(clipped) - numpy.log1p(-clipped)
