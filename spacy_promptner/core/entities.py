"""The records that every layer shares. Offsets count words, and ends are exclusive."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

UNTYPED = "UNTYPED"
"""The label of spans whose types are not known."""


class Entity(NamedTuple):
    start: int
    end: int
    label: str


class Annotated(NamedTuple):
    """A tokenised text and its entities.

    spaces: Whether a space follows each word, if that is known.
    sentences: The words that open a sentence, if the text has marked ones.
    """

    words: list[str]
    entities: list[Entity]
    spaces: list[bool] | None = None
    sentences: list[int] | None = None


def locates_only(labels: Iterable[str]) -> bool:
    """Whether a model with these labels has no types to learn, as in a warm-up."""
    return set(labels) == {UNTYPED}


def in_order(entities: Iterable[Entity]) -> list[Entity]:
    """Order by start, longest first."""
    return sorted(entities, key=lambda entity: (entity.start, -entity.end))


def overlapping(entities: Iterable[Entity]) -> Iterator[tuple[Entity, Entity]]:
    """Yield each pair that shares text, `in_order`. The cost is that of the pairs alone."""
    unended: list[Entity] = []
    for entity in in_order(entities):
        unended = [other for other in unended if other.end > entity.start]
        for other in unended:
            yield other, entity
        unended.append(entity)


def self_nesting(entities: Iterable[Entity]) -> set[str]:
    """Give the labels of which one entity lies inside another."""
    pairs = overlapping(entities)
    return {a.label for a, b in pairs if a.label == b.label and b.end <= a.end and a != b}


def depths(entities: Collection[Entity], within: Collection[Entity]) -> dict[Entity, int]:
    """Count, for each entity, the longer spans of `within` that hold it."""
    holders = {entity._replace(label="") for entity in within}
    found = dict.fromkeys((entity._replace(label="") for entity in entities), 0)
    for outer, inner in overlapping(holders | found.keys()):
        if inner in found and outer in holders and inner.end <= outer.end:
            found[inner] += 1
    return {entity: found[entity._replace(label="")] for entity in entities}
