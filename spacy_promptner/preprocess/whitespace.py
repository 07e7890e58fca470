"""What precedes each word, and whether a line break there ends the line or only wraps it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy
from numpy.typing import NDArray
from spacy.tokens import Doc

from ..core.scripts import UNSPACED, columns

N_KINDS = 5
SPACE, NOTHING, TAB, WRAP, LINE_END = range(N_KINDS)

WRAPS = "promptner.wraps"
"""In the `user_data` of a part of a Doc, whose first line is cut short: the offsets of the words
that follow a wrap in the whole."""

_LINE_BREAK = re.compile("\r\n|[\n\v\f\r\x1c-\x1e\x85\u2028\u2029]")
_WRAP_WIDTHS = range(40, 201)
_NEARBY = 8  # the lines on each side that show the width
_ITEM = re.compile(r"\s*([*\u2022\u2023\u25aa\u25cf\u25e6]|\d{1,2}[.)])\s")
_DASH = re.compile(r"\s*[-\u2013]\s")
_QUOTED = re.compile(r"^\s*>[>\s]*")
_COLUMN = re.compile(r"\S( ?\t| {3}| \| )")
_CLOSED = re.compile(r"[.!?:\u2026\u3002\uff01\uff1f]\W*$")


def read_whitespace(doc: Doc, tokens: NDArray, kinds: NDArray[numpy.int64]) -> None:
    """Say what precedes each word that follows a whitespace token, other than the Doc's first.

    tokens (words): Where each is among the tokens.
    kinds (words): Where the answers are written.
    """
    after_whitespace = (numpy.flatnonzero(numpy.diff(tokens) > 1) + 1).tolist()
    text, start, lines, first_words = doc.text, doc[int(tokens[0])].idx, [], []
    start -= len(_LINE_BREAK.split(text[:start])[-1])
    for i in after_whitespace:
        previous, word = doc[int(tokens[i - 1])], doc[int(tokens[i])]
        end = previous.idx + len(previous)
        *breaks, indent = _LINE_BREAK.split(text[end : word.idx])
        kinds[i] = LINE_END if breaks else TAB if "\t" in indent else SPACE
        if breaks:
            lines += [text[start:end], ""][: len(breaks)]
            first_words += [i, i][: len(breaks)]
            start = word.idx - len(indent)
    lines.append(text[start:].rstrip())
    wraps: Iterable[int] = find_wraps(lines)
    if (known := doc.user_data.get(WRAPS)) is not None:
        offsets = set(known)
        wraps = (k for k, i in enumerate(first_words) if doc[int(tokens[i])].idx in offsets)
    for k in wraps:
        is_unspaced = UNSPACED.match(lines[k][-1]) and UNSPACED.match(lines[k + 1].lstrip())
        kinds[first_words[k]] = NOTHING if is_unspaced else WRAP


def find_wraps(lines: Sequence[str]) -> Iterator[int]:
    """Index the lines that go on in the next one."""
    blanks = [-1, *(i for i, line in enumerate(lines) if not line), len(lines)]
    for before, after in pairwise(blanks):
        yield from (before + 1 + i for i in _wraps_in_paragraph(lines[before + 1 : after]))


def _wraps_in_paragraph(lines: Sequence[str]) -> Iterator[int]:
    """A line is wrapped if it is too full for the next word, at the width of those round it."""
    lengths = list(map(columns, lines))
    # A long word alone, such as a URL, overflows the width.
    widths = [n * (_first_word(x) != x.strip()) for n, x in zip(lengths, lines, strict=True)]
    is_full, in_list = [], False
    for i, (line, following) in enumerate(pairwise(lines)):
        width = max(widths[max(i - _NEARBY, 0) : i + _NEARBY + 1])
        in_list |= bool(_DASH.match(line))  # or else a dash that opens a line may be prose
        opens_item = _ITEM.match(following) or (in_list and _DASH.match(following))
        overflows = lengths[i] + 1 + columns(_first_word(following)) > width
        is_row = _COLUMN.search(line) and _COLUMN.search(following)
        is_full.append(width in _WRAP_WIDTHS and overflows and not (opens_item or is_row))
    for i in (i for i, full in enumerate(is_full) if full):
        is_alone = not any([*is_full[max(i - 1, 0) : i], *is_full[i + 1 : i + 2]])
        if not (is_alone and _is_in_list(lines, i)):
            yield i


def _is_in_list(lines: Sequence[str], i: int) -> bool:
    """The longest line of a list is full too, but the short ones round it are not sentences."""
    word = _first_word(lines[i + 1])
    if word.islower() and not re.search(r"\w[@.:]\S", word):
        return False
    follows_item = i > 0 and lines[i - 1][-1].isalnum()
    return follows_item + (i + 2 < len(lines)) + (not _CLOSED.search(lines[i + 1][-20:])) > 1


def _first_word(line: str) -> str:
    """The marks of a quoted e-mail are not the word that had to wrap."""
    word = (_QUOTED.sub("", line) or line).split(maxsplit=1)[0]
    return word[0] if UNSPACED.match(word) else word
