"""What decides a job's records, and what runs it."""

from typing import NamedTuple

MAX_CHARACTERS = 2_000_000


class Settings(NamedTuple):
    """lines: Whether a text file has a text on each line, or is one."""

    text_field: str = "text"
    spans_field: str = "spans"
    max_characters: int = MAX_CHARACTERS
    lines: bool = False


class Workers(NamedTuple):
    """size: How many. threads, gpus: Of each one. None leaves a number to the machine."""

    size: int | None = None
    threads: int | None = None
    gpus: float = 0.0
