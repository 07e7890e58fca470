"""Exact-match counts and F-scores."""

from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass

from .entities import Entity


@dataclass
class Counts:
    correct: int = 0
    predicted: int = 0
    gold: int = 0

    def add(self, is_gold: bool, is_predicted: bool) -> None:
        self.gold += is_gold
        self.predicted += is_predicted
        self.correct += is_gold and is_predicted

    def to_dict(self) -> dict[str, float]:
        """Give precision, recall and F1, under spaCy's keys."""
        return {
            "p": self.correct / max(self.predicted, 1),
            "r": self.correct / max(self.gold, 1),
            "f": 2 * self.correct / max(self.predicted + self.gold, 1),
        }


def count(texts: Iterable[tuple[Set[Entity], Set[Entity]]]) -> tuple[Counts, dict[str, Counts]]:
    """Count over each text's gold and predicted entities. RETURNS: The total, and by label."""
    total = Counts()
    by_label: dict[str, Counts] = defaultdict(Counts)
    for gold, predicted in texts:
        for entity in gold | predicted:
            for counts in (total, by_label[entity.label]):
                counts.add(entity in gold, entity in predicted)
    return total, dict(sorted(by_label.items()))


def count_shapes(texts: Iterable[tuple[Set[Entity], Set[Entity]]]) -> dict[str, Counts]:
    """Count the contiguous and the discontinuous entities, if there are any of the second kind."""
    plain, split = Counts(), Counts()
    for gold, predicted in texts:
        for entity in gold | predicted:
            (split if entity.gaps else plain).add(entity in gold, entity in predicted)
    return {"contiguous": plain, "discontinuous": split} if split != Counts() else {}
