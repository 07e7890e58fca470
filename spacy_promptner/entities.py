"""The records that every layer shares. Offsets count words, and ends are exclusive."""

from typing import NamedTuple


class Entity(NamedTuple):
    start: int
    end: int
    label: str


class Annotated(NamedTuple):
    """A tokenised text and its entities."""

    words: list[str]
    entities: list[Entity]
