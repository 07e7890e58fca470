"""What decides a job's records, and what runs it."""

from typing import NamedTuple

MAX_CHARACTERS = 2_000_000


class Settings(NamedTuple):
    """How to read and write records.

    spans_field: Empty if the output adds no field. lines: Whether a line of a text file is a text.
    quotes: As in `ReadOptions`.
    """

    text_field: str = "text"
    spans_field: str = "spans"
    max_characters: int = MAX_CHARACTERS
    lines: bool = False
    quotes: str | None = None


class Workers(NamedTuple):
    """How many workers, and the threads and GPUs of each. None leaves a number to the machine.

    gpus: Ray's share for each. gpu_id: Without Ray, the GPU that all of them use, or -1.
    """

    size: int | None = None
    threads: int | None = None
    gpus: float = 0.0
    gpu_id: int = -1

    @property
    def are_several(self) -> bool:
        return (self.size or 1) > 1
