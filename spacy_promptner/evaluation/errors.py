"""The disagreements between one text's gold and predicted entities, by kind."""

from collections.abc import Mapping, Set
from typing import Literal, NamedTuple

from ..core.entities import Entity, in_order, overlapping

Kind = Literal["missed", "spurious", "boundary", "type"]
KINDS: tuple[Kind, ...] = ("missed", "spurious", "boundary", "type")
CONFIDENT = 0.9
Found = Mapping[Entity, float | None]
"""A text's predicted entities, with their scores if the model gives any."""


class Error(NamedTuple):
    """One error, with the score of its predicted entity if it has one."""

    kind: Kind
    gold: Entity | None
    predicted: Entity | None
    score: float | None

    @property
    def start(self) -> int:
        return min(entity.start for entity in (self.gold, self.predicted) if entity)


def find_errors(gold: Set[Entity], predicted: Found) -> list[Error]:
    """Put each entity that is on one side only into exactly one error.

    A pair with the same parts is a type error. Of the rest, a pair that overlaps and has one
    label is a boundary error, the closest pairs first.
    """
    missed, spurious = set(gold - predicted.keys()), predicted.keys() - gold
    pairs = []
    for first, second in overlapping(sorted(missed | spurious)):
        true, found = (first, second) if first in missed else (second, first)
        is_related = true.parts == found.parts or true.label == found.label
        if true in missed and found in spurious and is_related and (shared := _shared(true, found)):
            whole = true.size + found.size - shared
            pairs.append((-shared / whole, -(predicted[found] or 0), true, found))
    errors = []
    for _, _, true, found in sorted(pairs):
        if true in missed and found in spurious:
            kind: Kind = "type" if true.parts == found.parts else "boundary"
            errors.append(Error(kind, true, found, predicted[found]))
            missed.remove(true)
            spurious.remove(found)
    errors += [Error("missed", true, None, None) for true in in_order(sorted(missed))]
    errors += [Error("spurious", None, e, predicted[e]) for e in in_order(sorted(spurious))]
    return sorted(errors, key=lambda error: error.start)


def _shared(first: Entity, second: Entity) -> int:
    return sum(max(min(b, d) - max(a, c), 0) for a, b in first.parts for c, d in second.parts)
