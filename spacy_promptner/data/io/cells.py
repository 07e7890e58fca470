"""Lines of a CSV or TSV as cells: the separator, and whether quotes are the table's or the text's.

Spreadsheets and pandas put quotes round a cell that needs them, and double those inside it.
Scripts and databases write a text as it stands, and it may begin with a quote of its own.
"""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

from .quoting import UNCLEAR, Layout, Try

Split = Callable[[str], list[str]]
_S = TypeVar("_S", bound=Split)

_SAMPLE_CHARACTERS = 1_000_000  # from the first quote on, which show how the file uses them
_SAMPLE_ABOVE = 200  # lines
_UNCLOSED = (
    "a cell opens with a quote that nothing closes at its end. If the file is cut short, export "
    "it again. If the quotes are part of the texts, add --quotes text. Otherwise put quotes round "
    "that cell, and double those inside it."
)


@dataclass(frozen=True)
class Separator:
    """The usual way to `Split` a line."""

    mark: str

    def __call__(self, line: str) -> list[str]:
        """Give its cells, trimmed. Quotes that do not pair up are part of the text."""
        line, mark = line.rstrip("\r\n"), self.mark
        for form in (line, re.sub(f'" +(?=[{mark}]|$)', '"', line)) if '"' in line else ():
            with suppress(csv.Error):
                return [cell.strip() for cell in next(_reader([form], mark, is_spaced=True))]
        return [cell.strip() for cell in line.split(mark)]


def best_split(splits: Iterable[_S], lines: Sequence[str], merit: Callable[[list[str]], int]) -> _S:
    """Take the first of the ways to split under which the lines' cells have most merit."""
    return max(splits, key=lambda split: sum(merit(split(line)) for line in lines))


def trimmed(cells: Iterable[str]) -> list[str]:
    """Strip a row's cells, and leave out the empty ones at its end."""
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _reader(lines: Iterable[str], mark: str, is_spaced: bool) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))  # a cell may hold a document
    return csv.reader(lines, delimiter=mark, skipinitialspace=is_spaced, strict=True)


class Rows:
    """The rows below a header. Each comes with the number of its first line.

    quotes: Whose they are, "table" or "text". None leaves it to the rows.
    faults: The line and the problem of each place, so far, whose quotes could not be settled.
    is_inferred: Whether cells begin with a quote, and the table does not prove those its own.
    """

    def __init__(
        self, header: str, mark: str, lines: Iterable[str], number: int, quotes: str | None = None
    ) -> None:
        self.faults: list[tuple[int, str]] = []
        self.is_inferred = False
        # A space after each separator would put the offsets one off, if it were kept.
        is_spaced = 0 < header.count(f"{mark} ") == header.count(mark)
        self._layout = Layout(mark, len(Separator(mark)(header)), is_spaced)
        self._is_header_quoted = re.search(f'(^|{mark}) ?"', header) is not None
        self._lines, self._number = iter(lines), number
        self._waiting: deque[str] = deque()
        self._given = self._quotes = quotes
        self._is_mixed = False  # as a file is that somebody typed

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        above: deque[Try] = deque(maxlen=_SAMPLE_ABOVE)
        n_read_again = 0
        while line := self._next():
            cells, n_lines = self._layout.split(line), 1
            if not any(cell.startswith('"') for cell in cells):
                if self._quotes is None:
                    above.append(Try([line], cells, [False] * len(cells)))
            else:
                if self._quotes is None:
                    self._settle(line, above)
                if self._quotes == "table" or self._is_mixed:
                    row = self._try(chain([line], iter(self._next, "")))
                    if row.cells is not None and self._is_row(row):
                        cells, n_lines = row.cells, len(row.lines)
                    else:
                        self._waiting.extendleft(reversed(row.lines[1:]))
                        n_read_again += len(row.lines) - 1
                        if self._is_cut(row) or n_read_again > 20 * self._number + 10**6:
                            self.faults.append((self._number, _UNCLOSED))
                            return
            is_fence = self._layout.width > 1 and cells == ["```"]  # of a table from Markdown
            if "".join(cells).strip() and not is_fence:
                yield self._number, cells
            self._number += n_lines

    def _next(self) -> str:
        return self._waiting.popleft() if self._waiting else next(self._lines, "")

    def _try(self, lines: Iterable[str]) -> Try:
        taken: list[str] = []

        def feed() -> Iterator[str]:
            for line in lines:
                taken.append(line)
                yield line

        try:
            cells = next(_reader(feed(), self._layout.separator, self._layout.is_spaced), [])
        except csv.Error:
            return Try(taken, None, [])
        text, start, are_quoted = "".join(taken), 0, []
        for cell in cells:
            while self._layout.is_spaced and text.startswith(" ", start):
                start += 1
            are_quoted.append(text.startswith('"', start))
            start += len(cell) + 1 + are_quoted[-1] * (cell.count('"') + 2)
        return Try(taken, cells, are_quoted)

    def _is_row(self, row: Try) -> bool:
        if not self._is_mixed:
            return True
        if self._quotes == "text":
            return self._layout.needs_quotes(row)
        if self._layout.width > 1 and self._layout.hides_rows(row):
            self.faults.append((self._number, UNCLEAR))
        return True

    def _is_cut(self, row: Try) -> bool:
        """Whether a quoted file's cell has no proper end, and its first line is no row alone."""
        if self._quotes == "text":
            return False
        below = [line for line in row.lines[1:] if line.strip()]
        if self._given or not below:
            return bool(self._given)
        return self._layout.width == 1 or not self._layout.is_full(below[0])

    def _settle(self, first: str, above: Iterable[Try]) -> None:
        """Look ahead from the first quoted cell, to see whose the quotes are."""
        lines, size = [first], 0
        while size < _SAMPLE_CHARACTERS and (line := self._next()):
            lines.append(line)
            size += len(line)
        self._waiting.extendleft(reversed(lines[1:]))
        rows, is_proven = list(above), self._is_header_quoted
        start = n_read = 0
        while start < len(lines) and n_read < 20 * len(lines):
            row = self._try(lines[i] for i in range(start, len(lines)))
            if size >= _SAMPLE_CHARACTERS and start + len(row.lines) == len(lines):
                is_proven |= not start  # a cell as long as the sample is a document
                break
            rows.append(row)
            start += 1 if row.cells is None else len(row.lines)
            n_read += len(row.lines)
        n_for, n_against = self._layout.count_signs(rows)
        quotes = "table" if is_proven else self._layout.judge(rows)
        if quotes is None:
            self.faults.append((self._number, UNCLEAR))
        self._quotes = quotes or "table"
        self.is_inferred = bool(n_against) or not (is_proven or n_for)
        # Between commas, even a text that keeps its quotes needs a pair to hold a comma.
        self._is_mixed = self._layout.separator != "\t" if quotes == "text" else bool(n_against)
