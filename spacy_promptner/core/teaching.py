"""What a teacher says of a text, beyond the entities that it returns."""

from collections.abc import Sequence
from typing import NamedTuple

from .entities import Entity

TAUGHT = "promptner.taught"
"""The key in the `user_data` of a reference Doc whose spans are a teacher's, and not gold."""


class Taught(NamedTuple):
    """Offsets count the Doc's words.

    soft: The probability of each span that the teacher returned, or nearly did.
    unsure: Words at which an entity may start although the teacher has none.
    """

    soft: dict[Entity, float]
    unsure: Sequence[int] = ()
