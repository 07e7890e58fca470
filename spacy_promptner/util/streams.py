"""Keeping a device busy: the next piece of work is started before the last one is collected."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def one_ahead(items: Iterable[Item]) -> Iterator[Item]:
    """Yield each item once the next has been made. If that fails, the one in hand comes first."""
    held: list[Item] = []
    try:
        for item in items:
            held.append(item)
            if len(held) > 1:
                yield held.pop(0)
    except Exception:
        yield from held
        raise
    yield from held
