"""Separators with no space round them, and the rows of tables whose cells they part."""

import re
from collections.abc import Iterator
from itertools import chain

from .furniture import Mark

SIGNS = r"[|{}]|\":|[,;](?!$)(?!(?<=\d.)\d)"
"""A token has one of these wherever there is a separator, but for a tab or one that ends it."""

_LINE = re.compile(r"[^\n\r]+")
_CUT = re.compile(
    r"[,;](?<=[\w\"].)(?=\"?\w)(?!(?<=\d.)\d)|\|++|\":\"?(?=[\w\[{])"
    r"|[<>\[\]{}](?:(?<=\w.)|(?=/?[^\W\d]))"
)
_BARS = re.compile(r"\|++")
_TABS = re.compile(r"\t(?<=[^\t].)[\t ]*+")
_TIGHT = re.compile(r"[,;](?<=\S.)(?:(?=[,;]|[\"(\[{$-]?[\w{])(?!(?<=\d.)\d{3}\b))")
_NOT_DECIMAL = re.compile(r"(?<!\d)[,;]|[,;](?!\d)")
_LOOSE = re.compile(r"[,;] ")
_QUOTED = re.compile(r"\"[^\"]*+\"")
_SEPARATOR = re.compile(r"\"?[,;](?! )(?!(?<=\d.)\d{3}\b)\"?|^\"|\"$")
_INSTITUTES = re.compile(r"(?<=[^\W\d],)\d{1,2}(?:,\d{1,2}){0,9}(?= [A-Z]| and |\.?$)")
_LOWER_CELL = re.compile(r"\t[a-z]")
_INSIDE = r"[^()\[\]\"]"
_LOCANT = r"[^\W\d_]['\u2032]{0,2}"
_NOTATION = re.compile(
    rf"[(\[](?:{_INSIDE}|[(\[]{_INSIDE}{{0,60}}+[)\]]){{0,100}}+[)\]]"
    rf"|(?<!\w){_LOCANT}(?:,(?:{_LOCANT}|\d)){{1,9}}-(?=[\w(\[])"  # N,N-dimethyl
    r"|(?<![\w,;])[4-9]\d,X[XY]{0,4}\b(?:,(?:[a-z]{1,4}(?=\()|[+-]\w++)(?:\([^\s()]{1,60}\))*+)*+"
)
"""Brackets, chemical names and karyotypes, whose commas and semicolons part no cells."""
_AS_LETTERS = str.maketrans(",;", "xx")
_BETWEEN_LETTERS = re.compile(r"[,;](?<=\b[^\W\d_].)(?=[^\W\d_]\b)")
_SENTENCE_END = re.compile(r"(?:[.!?]|[\u3002\uff01\uff1f][\u2019\u201d\u300d\u300f\uff09]{0,2})$")
_JSON_LINE = re.compile(r'[\s\[{]*+"[^"]{0,200}+" ?: ?(?:["\[{\d-]|true|false|null)')
_JSON_VALUE = re.compile(r'"((?:[^"\\]|\\.?)*+)"?|([^\s"\[\]{}:,][^"\[\]{}:,]*+)')
_MOST_WORDS = 4  # in the average cell of a row that commas part
_FEWEST_AUTHORS = 3


def find_separators(text: str) -> Iterator[Mark]:
    """text: As `find_furniture` leaves it."""
    yield from (Mark(*match.span(), "cells", "cut") for match in _CUT.finditer(text))
    may_be_json = "{" in text and '":' in text
    if not (may_be_json or "|" in text or "\t" in text or _TIGHT.search(text)):
        return
    lines = [(match.start(), match[0]) for match in _LINE.finditer(text)]
    counts = [(0, 0), *((_count_tabs(x), _count_commas(x)) for _, x in lines), (0, 0)]
    for (at, line), before, own, after in zip(lines, counts, counts[1:], counts[2:], strict=False):
        if may_be_json and _JSON_LINE.match(line):
            yield from _json_separators(line, at)
            continue
        # One separator makes a row only beside another such line.
        has_tabs, has_commas = (
            n > 1 or (n == 1 and n in (a, b)) for a, n, b in zip(before, own, after, strict=True)
        )
        numbers = list(_INSTITUTES.finditer(line)) if "," in line else []
        if len(numbers) >= _FEWEST_AUTHORS and not _TIGHT.search(_INSTITUTES.sub(" ", line)):
            yield from (Mark(at + x.start(), at + x.end(), "footnotes") for x in numbers)
            has_commas = False
        patterns = [_BARS] * ("|" in line) + [_TABS] * has_tabs
        if patterns := patterns or [_SEPARATOR] * has_commas:
            bare = _without_notation(line)
            places = [match.span() for pattern in patterns for match in pattern.finditer(bare)]
            for start, end in (0, 0), *places, (len(line), len(line)):
                yield Mark(at + start, at + end, "cells", "part")


def _json_separators(line: str, at: int) -> Iterator[Mark]:
    """Each key and each value is a cell. at: Where the line starts in its text."""
    cells = (match.span(match.lastindex or 0) for match in _JSON_VALUE.finditer(line))
    edges = [0, *chain.from_iterable(cells), len(line)]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        yield Mark(at + start, at + end, "cells", "part")


def _without_notation(line: str) -> str:
    """Put a letter for each separator that notation holds."""
    return _NOTATION.sub(lambda match: match[0].translate(_AS_LETTERS), line)


def _count_tabs(line: str) -> int:
    """Some PDFs give a tab for each space."""
    n_tabs = len(_TABS.findall(line := line.strip()))
    is_prose = " " not in line and 2 * len(_LOWER_CELL.findall(line)) > n_tabs
    return 0 if is_prose else n_tabs


def _count_commas(line: str) -> int:
    """Give 0 for prose in which some commas lack their space, or are decimal points."""
    if not _TIGHT.search(line):
        return 0
    rest = _BETWEEN_LETTERS.sub("x", _without_notation(line))
    if not ((n_commas := len(_TIGHT.findall(rest))) and _NOT_DECIMAL.search(rest)):
        return 0
    if '","' in line:
        return max(n_commas, 2)
    bare = _QUOTED.sub("", line).strip()
    is_prose = _SENTENCE_END.search(bare[-3:]) or bare.count(" ") > _MOST_WORDS * n_commas
    return 0 if is_prose or _LOOSE.search(bare) else n_commas
