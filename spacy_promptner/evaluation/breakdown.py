"""Scores overall and by label, length and depth, and the confusion of labels."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Set
from dataclasses import asdict
from typing import Any

from ..core.entities import Entity, depths
from ..core.metrics import Counts
from .errors import Error

LENGTHS = {1: "1", 2: "2", 3: "3-4", 5: "5-8", 9: "9-12", 13: "13+"}  # by the fewest words
DEPTHS = {0: "0", 1: "1", 2: "2", 3: "3+"}


def band(value: int, bands: dict[int, str]) -> str:
    return bands[max(least for least in bands if least <= value)]


def with_scores(counts: Counts) -> dict[str, float]:
    return {**counts.to_dict(), **asdict(counts)}


def _with_coverage(counts: Counts, n_uncovered: int) -> dict[str, float]:
    covered = counts.gold - n_uncovered
    return with_scores(counts) | {"coverage": covered / max(counts.gold, 1), "covered": covered}


class Breakdown:
    """An entity's length and depth are measured on the gold text, whichever side it is on."""

    def __init__(self) -> None:
        self.total, self.uncovered = Counts(), Counter[str]()
        self.labels: dict[str, Counts] = defaultdict(Counts)
        self.lengths = {name: Counts() for name in LENGTHS.values()}
        self.depths = {name: Counts() for name in DEPTHS.values()}
        self.confusion: Counter[tuple[str | None, str | None]] = Counter()

    def add(
        self,
        offsets: list[int],
        gold: Set[Entity],
        predicted: Set[Entity],
        errors: list[Error],
        uncovered: Set[Entity],
    ) -> None:
        """Count a text. The `offsets` are those of the gold words' starts, and of its end."""
        for entity, depth in depths(gold | predicted, within=gold).items():
            n_words = sum(
                bisect_left(offsets, b) - bisect_right(offsets, a) + 1 for a, b in entity.parts
            )
            for counts in (
                self.total,
                self.labels[entity.label],
                self.lengths[band(n_words, LENGTHS)],
                self.depths[band(depth, DEPTHS)],
            ):
                counts.add(entity in gold, entity in predicted)
        self.uncovered.update(entity.label for entity in uncovered)
        self.confusion.update((entity.label, entity.label) for entity in gold & predicted)
        for kind, true, found, _ in errors:
            pair = (true.label if true else None, found.label if found else None)
            self.confusion.update(
                [(pair[0], None), (None, pair[1])] if kind == "boundary" else [pair]
            )

    def to_dict(self) -> dict[str, Any]:
        labels = sorted(self.labels.items(), key=lambda item: (-item[1].gold, item[0]))
        tables = {"by_length": self.lengths, "by_depth": self.depths}
        pairs = sorted(self.confusion.items(), key=lambda item: (-item[1], str(item[0])))
        return {
            "scores": _with_coverage(self.total, self.uncovered.total()),
            "by_label": {name: _with_coverage(c, self.uncovered[name]) for name, c in labels},
            **{
                name: {row: with_scores(c) for row, c in table.items() if c.gold or c.predicted}
                for name, table in tables.items()
            },
            "confusion": [{"gold": g, "predicted": p, "count": n} for (g, p), n in pairs],
        }
