"""What a token looks like: its case, its characters and its pattern (Arora and Park 2023)."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache
from itertools import count
from typing import NamedTuple, TypeVar

import numpy
from numpy.typing import NDArray

from ..core.alphabets import CHARACTERS, MIN_LETTERS, PATTERN_LETTERS
from ..core.arrays import Spellings
from .lexicon import Lexicon
from .words import Words

Item = TypeVar("Item", bound=Hashable)

# Special tokens are known by their role. No token's text starts with a space.
OPENER = " [CLS]"
SEPARATOR = " [SEP]"
_MAX_LETTERS = 32
_PLACES = numpy.arange(_MAX_LETTERS)
_UNKNOWN = 1
_ENTRY = numpy.dtype(
    [("case", "u1"), ("letters", "u1", _MAX_LETTERS), ("pattern", f"V{_MAX_LETTERS}")]
)
_SPELLED = Lexicon[bytes]()


class Spelled(NamedTuple):
    """What some words look like.

    cases (words): The `letter_case` of each.
    letters (spellings, 32): The ids of each distinct word's characters, padded with 0.
    patterns (patterns, 32): The same for each distinct pattern.
    letter_rows, pattern_rows (words): Each word's row there.
    """

    cases: NDArray[numpy.int64]
    letters: NDArray[numpy.uint8]
    letter_rows: NDArray[numpy.int64]
    patterns: NDArray[numpy.uint8]
    pattern_rows: NDArray[numpy.int64]


def spell_words(words: Words) -> Spelled:
    hashes, rows = words.distinct
    entries = numpy.frombuffer(b"".join(_SPELLED.look_up(hashes, words.stores, _describe)), _ENTRY)
    patterns, pattern_rows = _numbered(entries["pattern"].tolist())
    cases, letters = entries["case"].astype("int64"), entries["letters"].copy()
    return Spelled(cases[rows], letters, rows, _as_rows(patterns), pattern_rows[rows])


def _describe(texts: list[str]) -> list[bytes]:
    """Give each word its `_ENTRY`."""
    entries = numpy.empty(len(texts), _ENTRY)
    entries["case"] = list(map(letter_case, texts))
    entries["letters"] = _ids(list(map(str.strip, texts)), CHARACTERS)
    patterns = _ids(list(map(pattern_of, texts)), PATTERN_LETTERS)
    entries["pattern"] = patterns.view(_ENTRY["pattern"])[:, 0]
    return entries.view(f"V{_ENTRY.itemsize}").tolist()  # type: ignore[no-any-return]


def spell(texts: Sequence[str]) -> Spellings:
    letters = letter_ids(texts, CHARACTERS, str.strip)
    patterns = letter_ids(texts, PATTERN_LETTERS, pattern_of)
    return Spellings(*letters, *patterns)


def letter_ids(
    texts: Sequence[str], alphabet: str, spelling_of: Callable[[str], str]
) -> tuple[NDArray[numpy.int64], NDArray[numpy.int64]]:
    """Give each distinct spelling a row of ids, and each text its row's number."""
    distinct, text_rows = _numbered(texts)
    spellings, rows = _numbered([spelling_of(text)[:_MAX_LETTERS] for text in distinct])
    letters = _ids(spellings, alphabet)
    return letters[:, : max(MIN_LETTERS, *map(len, spellings))].astype("int64"), rows[text_rows]


def _numbered(items: Sequence[Item]) -> tuple[list[Item], NDArray[numpy.int64]]:
    """List the distinct items in the order in which they come, and give each item's place there."""
    places = dict(zip(dict.fromkeys(items), count()))
    return list(places), numpy.fromiter(map(places.__getitem__, items), "int64", len(items))


def _ids(spellings: list[str], alphabet: str) -> NDArray[numpy.uint8]:
    codes = numpy.array(spellings, f"U{_MAX_LETTERS}").view("uint32").reshape(-1, _MAX_LETTERS)
    lengths = numpy.fromiter(map(len, spellings), "int64")
    return _numbers(alphabet).take(codes, mode="clip") * (lengths[:, None] > _PLACES)


@cache
def _numbers(alphabet: str) -> NDArray[numpy.uint8]:
    """Give each ASCII character's id. The last is in no alphabet, and stands for all others."""
    numbers = numpy.full(128, _UNKNOWN, "uint8")
    numbers[list(alphabet.encode())] = numpy.arange(len(alphabet)) + _UNKNOWN + 1
    return numbers


def _as_rows(ids: list[bytes]) -> NDArray[numpy.uint8]:
    return numpy.frombuffer(bytearray().join(ids), "uint8").reshape(-1, _MAX_LETTERS)


def letter_case(word: str) -> int:
    """Give 0 for no capital, 1 for `Title`, 2 for `UPPER` and 3 for `mRNA`."""
    if word == word.lower():
        return 0
    if word.isupper() and len(word) > 1:
        return 2
    return 1 if word[0].isupper() else 3


def pattern_of(text: str) -> str:
    """Give a word of letters one symbol for its case, and any other text one for each character."""
    if text in (OPENER, SEPARATOR):
        return text[2]
    if not text.isalpha():
        return "".join(map(_symbol, text))
    if all(map(str.islower, text)):
        return "L"
    if all(map(str.isupper, text)):
        return "U"
    return "F" if text[0].isupper() and all(map(str.islower, text[1:])) else "M"


def _symbol(character: str) -> str:
    if character.islower():
        return "l"
    if character.isupper():
        return "u"
    return "d" if character.isdigit() else character
