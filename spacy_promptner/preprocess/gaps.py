"""What precedes each word, and whether a line break there ends the line or only wraps it."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy
from numpy.typing import NDArray
from spacy.tokens import Doc

from ..core.scripts import UNSPACED, columns

N_GAPS = 5
SPACE, NOTHING, TAB, WRAP, LINE_END = range(N_GAPS)

_LINE_BREAK = re.compile("\r\n|[\n\v\f\r\x1c-\x1e\x85\u2028\u2029]")
_WRAP_WIDTHS = range(40, 201)
_NEARBY = 8  # the lines on each side that show the width
_ITEM = re.compile(r"\s*([*\u2022\u2023\u25aa\u25cf\u25e6]|\d{1,2}[.)])\s")
_DASH = re.compile(r"\s*[-\u2013]\s")
_CLOSED = re.compile(r"[.!?:\u2026\u3002\uff01\uff1f]\W*$")


def read_gaps(doc: Doc, tokens: NDArray, has_space: NDArray) -> NDArray[numpy.int64]:
    """Say what precedes each word. A Doc's first counts as following a space.

    tokens (words): Where each is among the tokens.
    has_space (tokens): Whether a space follows.
    """
    gaps = numpy.full(len(tokens), SPACE)
    gaps[1:][has_space[tokens[:-1]] == 0] = NOTHING
    after_whitespace = (numpy.flatnonzero(numpy.diff(tokens) > 1) + 1).tolist()
    if not after_whitespace:
        return gaps
    text, start, lines, first_words = doc.text, doc[int(tokens[0])].idx, [], []
    start -= len(_LINE_BREAK.split(text[:start])[-1])
    for i in after_whitespace:
        previous, word = doc[int(tokens[i - 1])], doc[int(tokens[i])]
        end = previous.idx + len(previous)
        *breaks, indent = _LINE_BREAK.split(text[end : word.idx])
        gaps[i] = LINE_END if breaks else TAB if "\t" in indent else SPACE
        if breaks:
            lines += [text[start:end], ""][: len(breaks)]
            first_words += [i, i][: len(breaks)]
            start = word.idx - len(indent)
    lines.append(text[start:].rstrip())
    for k in find_wraps(lines):
        is_unspaced = UNSPACED.match(lines[k][-1]) and UNSPACED.match(lines[k + 1].lstrip())
        gaps[first_words[k]] = NOTHING if is_unspaced else WRAP
    return gaps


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
        is_full.append(width in _WRAP_WIDTHS and overflows and not opens_item)
    for i in (i for i, full in enumerate(is_full) if full):
        # The longest line of a list is full too, but its neighbours are short and not sentences.
        is_alone = i + 1 < len(is_full) and not any([*is_full[max(i - 1, 0) : i], is_full[i + 1]])
        following = lines[i + 1].lstrip()
        if not is_alone or following[0].islower() or _CLOSED.search(following[-20:]):
            yield i


def _first_word(line: str) -> str:
    word = line.split(maxsplit=1)[0]
    return word[0] if UNSPACED.match(word) else word
