"""What every kind of teacher is asked, and what it answers."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from ..core.entities import Entity


class Labelled(NamedTuple):
    """A teacher's answer for a text. Offsets count characters.

    entities: Those that it returns.
    scores: If it has any: theirs, and those of the spans that it nearly returned.
    unsure: Stretches that may hold entities which it does not know.
    """

    entities: list[Entity]
    scores: dict[Entity, float] | None = None
    unsure: Sequence[tuple[int, int]] = ()


class Teacher(Protocol):
    @property
    def labels(self) -> Sequence[str]: ...

    def label(self, texts: Sequence[str]) -> list[Labelled]: ...
