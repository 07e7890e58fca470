"""Data in memory that is read as a file is, under a name such as `<train>`."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_FILES: ContextVar[dict[Path, bytes]] = ContextVar("held")


@contextmanager
def holding(name: str, data: bytes) -> Iterator[Path]:
    """Yield the path that stands for the data, in this thread and until the block ends."""
    path = Path(f"<{name}>")
    token = _FILES.set(_FILES.get({}) | {path: data})
    try:
        yield path
    finally:
        _FILES.reset(token)


def held(path: Path) -> bytes | None:
    return _FILES.get({}).get(path)


def exists(path: Path) -> bool:
    return held(path) is not None or path.exists()
