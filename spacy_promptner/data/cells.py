"""Lines of a CSV or TSV as cells: the separator, and whether quotes are the table's or the text's.

Spreadsheets and pandas put quotes round a cell that needs them, and double those inside it.
Scripts and databases write a text as it stands, and it may begin with a quote of its own.
"""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from itertools import chain
from typing import NamedTuple

_SAMPLE_CHARACTERS = 1_000_000  # from the first quote on, which show how the file uses them
_SAMPLE_ABOVE = 200  # lines
_FEWEST_LONG = 3  # cells of several lines, for their quotes to be no accident
_DIGIT = re.compile(r"\d")
_UNCLEAR = (
    "a cell begins with a quote, and nothing shows whether that is part of its text. If it is "
    "not, put quotes round the headings too. If it is, save the texts as JSONL, or put quotes "
    "round that cell and double those inside it."
)
_UNCLOSED = (
    "a cell opens with a quote that nothing closes. If the file is cut short, export it again. "
    "Otherwise put quotes round that cell, and double those inside it."
)


def choose_separator(lines: Sequence[str], merit: Callable[[list[str]], int], marks: str) -> str:
    """Take the first of the marks under which the lines' cells have most merit."""
    return max(marks, key=lambda mark: sum(merit(split_line(line, mark)) for line in lines))


def split_line(line: str, mark: str) -> list[str]:
    """Give a single line's cells, trimmed. Quotes that do not pair up are part of the text."""
    line = line.rstrip("\r\n")
    for form in (line, re.sub(f'" +(?=[{mark}]|$)', '"', line)) if '"' in line else ():
        with suppress(csv.Error):
            return [cell.strip() for cell in next(_reader([form], mark, is_spaced=True))]
    return [cell.strip() for cell in line.split(mark)]


def _reader(lines: Iterable[str], mark: str, is_spaced: bool) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))  # a cell may hold a document
    return csv.reader(lines, delimiter=mark, skipinitialspace=is_spaced, strict=True)


class _Sign(Enum):
    """What a row shows of the way in which its file was written."""

    QUOTED = auto()  # it has doubled quotes, or is no row without its quotes
    UNQUOTED = auto()  # it has a quote that no spreadsheet would leave as it is
    SWALLOWS = auto()  # taken as quoted, one cell holds lines that look like rows
    NONE = auto()


class _Try(NamedTuple):
    """Lines, read as one row of a quoted file. cells: None if they are no such row."""

    lines: list[str]
    cells: list[str] | None
    are_quoted: list[bool]


class Rows:
    """The rows below a header. Each comes with the number of its first line.

    faults: The line and the problem of each place, so far, whose quotes could not be settled.
    """

    def __init__(self, header: str, mark: str, lines: Iterable[str], number: int) -> None:
        self.faults: list[tuple[int, str]] = []
        self._width = len(split_line(header, mark))
        self._mark = mark if self._width > 1 else "\t"  # in a lone column, a comma is text
        self._is_tsv = mark == "\t"
        # A space after each separator would put the offsets one off, if it were kept.
        self._is_spaced = 0 < header.count(f"{mark} ") == header.count(mark)
        self._is_header_quoted = re.search(f'(^|{mark}) ?"', header) is not None
        self._lines, self._number = iter(lines), number
        self._waiting: deque[str] = deque()
        self._is_quoted: bool | None = None
        self._is_certain = False

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        above: deque[list[str]] = deque(maxlen=_SAMPLE_ABOVE)
        n_read_again = 0
        while line := self._next():
            cells, n_lines = self._split(line), 1
            if not any(cell.startswith('"') for cell in cells):
                above.append(cells)
            else:
                if self._is_quoted is None:
                    self._settle(line, above)
                if self._is_quoted or self._mark != "\t":
                    row = self._try(chain([line], iter(self._next, "")))
                    if row.cells is not None and self._is_row(row):
                        cells, n_lines = row.cells, len(row.lines)
                    else:
                        self._waiting.extendleft(reversed(row.lines[1:]))
                        n_read_again += len(row.lines) - 1
                        if self._is_cut(row) or n_read_again > 20 * self._number + 10**6:
                            self.faults.append((self._number, _UNCLOSED))
                            return
            is_fence = self._width > 1 and cells == ["```"]  # of a table copied from Markdown
            if "".join(cells).strip() and not is_fence:
                yield self._number, cells
            self._number += n_lines

    def _next(self) -> str:
        return self._waiting.popleft() if self._waiting else next(self._lines, "")

    def _split(self, line: str) -> list[str]:
        return re.split(self._mark + " ?" * self._is_spaced, line.rstrip("\r\n"))

    def _try(self, lines: Iterable[str]) -> _Try:
        taken: list[str] = []

        def feed() -> Iterator[str]:
            for line in lines:
                taken.append(line)
                yield line

        try:
            cells = next(_reader(feed(), self._mark, self._is_spaced), [])
        except csv.Error:
            return _Try(taken, None, [])
        text, start, are_quoted = "".join(taken), 0, []
        for cell in cells:
            while self._is_spaced and text.startswith(" ", start):
                start += 1
            are_quoted.append(text.startswith('"', start))
            start += len(cell) + 1 + are_quoted[-1] * (cell.count('"') + 2)
        return _Try(taken, cells, are_quoted)

    def _is_row(self, row: _Try) -> bool:
        """In a file that somebody typed, some rows are quoted and others are not."""
        if self._is_certain:
            return True
        sign = self._sign(row)
        if sign is _Sign.SWALLOWS:
            return self._width == 1
        if self._is_quoted:
            return True
        return len(row.cells or ()) == self._width and (
            len(row.lines) > 1 or len(self._split(row.lines[0])) > self._width
        )

    def _is_cut(self, row: _Try) -> bool:
        """Whether a quoted file's cell runs over several lines, and has no proper end."""
        below = [line for line in row.lines[1:] if line.strip()]
        if not (self._is_quoted and row.cells is None and below):
            return False
        return self._width == 1 or not self._is_like(below[0], row.lines[0])

    def _sign(self, row: _Try) -> _Sign:
        if row.cells is None:
            return _Sign.UNQUOTED
        first, *below = [line for line in row.lines if line.strip()] or [""]
        pairs = list(zip(row.cells, row.are_quoted, strict=True))
        if any('"' in cell and is_quoted for cell, is_quoted in pairs):
            return _Sign.QUOTED
        if below and 2 * sum(self._is_like(x, first) for x in (first, *below)) > len(below) + 1:
            return _Sign.SWALLOWS
        if any('"' in cell for cell, _ in pairs):
            return _Sign.UNQUOTED
        if below or len(self._split(first)) > len(row.cells) == self._width:
            return _Sign.QUOTED
        return _Sign.NONE

    def _is_like(self, line: str, first: str) -> bool:
        """Whether a line looks like a row that follows this first one. Prose has `, ` in it."""
        n_marks = line.count(self._mark)
        if self._mark != "\t" and not self._is_spaced:
            n_marks -= line.count(f"{self._mark} ")
        ids = {bool(_DIGIT.search(x.partition(self._mark)[0])) for x in (line, first)}
        return n_marks == self._width - 1 and (len(ids) == 1 or first.startswith('"'))

    def _settle(self, first: str, above: Iterable[list[str]]) -> None:
        """Look ahead from the first quoted cell, to see whether the file has such cells at all."""
        lines, size = [first], 0
        while size < _SAMPLE_CHARACTERS and (line := self._next()):
            lines.append(line)
            size += len(line)
        self._waiting.extendleft(reversed(lines[1:]))
        rows = [_Try([""], cells, [False] * len(cells)) for cells in above]
        signs = Counter(map(self._sign, rows))
        start = n_read = 0
        while start < len(lines) and n_read < 20 * len(lines):
            row = self._try(lines[i] for i in range(start, len(lines)))
            if size >= _SAMPLE_CHARACTERS and start + len(row.lines) == len(lines):
                signs[_Sign.QUOTED] += not start  # a cell as long as the sample is a document
                break
            rows.append(row)
            signs[sign := self._sign(row)] += 1
            start += 1 if sign is _Sign.UNQUOTED else len(row.lines)
            n_read += len(row.lines)
        n_for, n_against = signs[_Sign.QUOTED], signs[_Sign.UNQUOTED]
        if self._is_header_quoted or n_for or n_against:
            self._is_quoted = self._is_header_quoted or n_for >= n_against
            self._is_certain = self._is_quoted and not n_against
            return
        self._is_quoted = self._by_habit(rows, swallows=bool(signs[_Sign.SWALLOWS]))
        if self._is_quoted is None:
            self.faults.append((self._number, _UNCLEAR))
            self._is_quoted = True

    def _by_habit(self, rows: list[_Try], *, swallows: bool) -> bool | None:
        """With no sign either way, see if a known writer would have quoted just these cells."""
        cells = [
            (i, cell, is_quoted)
            for row in rows
            for i, (cell, is_quoted) in enumerate(zip(row.cells or (), row.are_quoted, strict=True))
            if cell
        ]
        quoted = [cell for _, cell, is_quoted in cells if is_quoted]
        columns = {i for i, _, is_quoted in cells if is_quoted}
        bare = [cell for i, cell, is_quoted in cells if i in columns and not is_quoted]
        if not quoted:
            return True  # `""` is an empty cell
        if self._width > 1 and swallows:
            return False if self._is_tsv else None
        if self._width > 1 and not self._is_tsv and all(x.isascii() and " " not in x for x in bare):
            return True
        single = [cell for cell in quoted if "\n" not in cell and "\r" not in cell]
        if not single:
            return True if len(quoted) >= _FEWEST_LONG or not bare else None
        # Excel quotes a cell for its list separator even between tabs. Its lines end in a CR.
        for mark in ",;" if not self._is_tsv or any("\r" in x.lines[-1] for x in rows) else "":
            if all(mark in cell for cell in single) and not any(mark in cell for cell in bare):
                return True
        return False if bare and self._mark == "\t" and not swallows else None
