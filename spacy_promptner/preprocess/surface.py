"""What a token looks like: its case, its characters and its pattern (Arora and Park 2023)."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy
from numpy.typing import NDArray

from ..core.alphabets import CHARACTERS, MIN_LETTERS, PATTERN_LETTERS

# Special tokens are known by their role. No token's text starts with a space.
OPENER = " [CLS]"
SEPARATOR = " [SEP]"
_MAX_LETTERS = 32


class Spellings(NamedTuple):
    """The tokens of some sequences, which follow one another.

    letters, patterns (spellings, letters): The ids of each distinct spelling, padded with 0.
    letter_rows, pattern_rows (tokens): Each token's row there.
    lengths (sequences): The tokens in each.
    """

    letters: NDArray[numpy.int64]
    letter_rows: NDArray[numpy.int64]
    patterns: NDArray[numpy.int64]
    pattern_rows: NDArray[numpy.int64]
    lengths: NDArray[numpy.int64]


def spell(texts: Sequence[str], lengths: Sequence[int]) -> Spellings:
    letters = letter_ids(texts, CHARACTERS, str.strip)
    patterns = letter_ids(texts, PATTERN_LETTERS, pattern_of)
    return Spellings(*letters, *patterns, numpy.array(lengths, "int64"))


def letter_ids(
    texts: Sequence[str], alphabet: str, spelling_of: Callable[[str], str]
) -> tuple[NDArray[numpy.int64], NDArray[numpy.int64]]:
    """Give each distinct spelling a row of ids, and each text its row's number."""
    ids = {letter: i for i, letter in enumerate(alphabet, 2)}
    rows: dict[str, int] = {}
    row_of = {
        text: rows.setdefault(spelling_of(text)[:_MAX_LETTERS], len(rows))
        for text in dict.fromkeys(texts)
    }
    letters = numpy.zeros((len(rows), max(MIN_LETTERS, *map(len, rows))), "int64")
    for row, spelling in zip(letters, rows, strict=True):
        row[: len(spelling)] = [ids.get(letter, 1) for letter in spelling]
    return letters, numpy.array([row_of[text] for text in texts], "int64")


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
    if all(letter.islower() for letter in text):
        return "L"
    if all(letter.isupper() for letter in text):
        return "U"
    return "F" if text[0].isupper() and all(letter.islower() for letter in text[1:]) else "M"


def _symbol(character: str) -> str:
    if character.islower():
        return "l"
    if character.isupper():
        return "u"
    return "d" if character.isdigit() else character
