"""How often spans with each score are right."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

_BINS = 10


def reliability(scores: Sequence[float], right: Sequence[bool]) -> dict[str, Any]:
    """Give the spans by tenths of their score, and their expected calibration error."""
    bins = defaultdict(list)
    for score, is_right in zip(scores, right, strict=True):
        bins[min(int(score * _BINS), _BINS - 1)].append((score, is_right))
    rows = {
        f"{i / _BINS:g}-{(i + 1) / _BINS:g}": {
            "predicted": len(spans),
            "score": fmean(score for score, _ in spans),
            "p": fmean(is_right for _, is_right in spans),
        }
        for i, spans in sorted(bins.items())
    }
    gaps = sum(row["predicted"] * abs(row["score"] - row["p"]) for row in rows.values())
    return {"by_score": rows, "calibration_error": gaps / max(len(scores), 1)}
