"""What is known of each word, by its hash, so that no Python runs for a word that was met."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, Generic, TypeVar

from spacy.strings import StringStore

Entry = TypeVar("Entry")

MAX_ENTRIES = 65_536


def texts_of(hashes: Iterable[int], stores: Sequence[StringStore]) -> list[str]:
    """Find each word in the first store that has it. A word's hash is the same in all."""
    if len(stores) == 1:
        return list(map(stores[0].__getitem__, hashes))
    return [next((x for x in stores if key in x), stores[0])[key] for key in hashes]  # type: ignore[operator]


class Lexicon(Generic[Entry]):
    """A cache of one small value for each word. When it is full it starts afresh.

    Threads may share one: each step on its dict is atomic, and no call relies on what it stored.
    """

    def __init__(self) -> None:
        self._entries: dict[int, Entry] = {}

    def __len__(self) -> int:
        return len(self._entries)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is empty, since the entries tell which words users have sent."""
        return Lexicon, ()

    def look_up(
        self,
        hashes: list[int],
        stores: Sequence[StringStore],
        describe: Callable[[list[str]], Iterable[Entry]],
    ) -> list[Entry]:
        """Give each word's entry.

        describe: Makes the entries of the new words from their texts, in one call.
        """
        found: list[Any] = list(map(self._entries.get, hashes))
        if None not in found:
            return found
        missing = [key for key, entry in zip(hashes, found, strict=True) if entry is None]
        new = dict(zip(missing, describe(texts_of(missing, stores)), strict=True))
        if len(self._entries) + len(new) > MAX_ENTRIES:
            self._entries = {}
        self._entries.update(islice(new.items(), MAX_ENTRIES))
        return list(map(new.get, hashes, found))
