"""Whether the quotes that cells begin with are the table's or the text's.

They are the table's if a CSV writer could have put them there, and the text's if none could.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

UNCLEAR = (
    "a cell begins with a quote, and nothing shows whether that is part of its text. Add "
    "--quotes text if it is, or --quotes table if it only encloses the cell."
)
_QUOTE = re.compile(r'(?<!\d)"')  # and no inch mark
_LIST = re.compile(r"\s*(\[.*\]|\{.*\})\s*$")
_ID = re.compile(r"\S*?(?<!\d)(\d{1,18})")
_LONGEST_ID = 100  # characters


class Try(NamedTuple):
    """Lines, read as one row of a quoted file. cells: None if they are no such row."""

    lines: list[str]
    cells: list[str] | None
    are_quoted: list[bool]

    @property
    def filled(self) -> list[str]:
        return [line for line in self.lines if line.strip()]

    def columns(self, *, quoted: bool) -> Iterator[tuple[int, str]]:
        """Yield the number and content of each cell that is quoted, or of each that is bare."""
        for i, cell in enumerate(self.cells or ()):
            if cell and self.are_quoted[i] == quoted:
                yield i, cell


class Layout(NamedTuple):
    """What a header shows. mark: In a lone column, the one that the file's name stands for."""

    mark: str
    width: int
    is_spaced: bool

    @property
    def separator(self) -> str:
        """In a lone column, a comma is text."""
        return self.mark if self.width > 1 else "\t"

    def split(self, line: str) -> list[str]:
        return re.split(self.separator + " ?" * self.is_spaced, line.rstrip("\r\n"))

    def is_full(self, line: str) -> bool:
        """Whether a line has a cell for each heading. Prose has `, ` in it."""
        n_marks = line.count(self.separator)
        if self.separator != "\t" and not self.is_spaced:
            n_marks -= line.count(f"{self.separator} ")
        return n_marks == self.width - 1

    def hides_rows(self, row: Try) -> bool:
        """Whether a cell holds several lines, most of which could be rows."""
        lines = row.filled
        return len(lines) > 1 and 2 * sum(map(self.is_full, lines)) > len(lines)

    def needs_quotes(self, row: Try) -> bool:
        """Whether it is a row with its quotes, and none without."""
        if len(row.cells or ()) != self.width or self.hides_rows(row):
            return False
        return len(row.lines) > 1 or len(self.split(row.lines[0])) > self.width

    def count_signs(self, rows: Sequence[Try]) -> tuple[int, int]:
        """Count the rows that only a CSV writer would write, and those that none would.

        A bare quote says nothing in a list, or in a column that has no quoted cell.
        """
        columns = {i for row in rows for i, _ in row.columns(quoted=True)}
        n_for = n_against = 0
        for row in rows:
            bare = (x for i, x in row.columns(quoted=False) if i in columns and not _LIST.match(x))
            if any('"' in cell for _, cell in row.columns(quoted=True)):
                n_for += 1
            elif row.cells is None or any(map(_QUOTE.search, bare)):
                n_against += 1
            else:
                n_for += self.needs_quotes(row)
        return n_for, n_against

    def judge(self, rows: Sequence[Try]) -> str | None:
        """Give "table" or "text", or None if the rows fit both."""
        n_for, n_against = self.count_signs(rows)
        if n_for and n_for >= n_against:
            return "table"
        if n_against:
            return None if self._has_wrapped_column(rows) else "text"
        if any(map(self.hides_rows, rows)):
            return self._judge_lines(rows)
        return "table" if self.mark != "\t" or self._follow_a_rule(rows) else None

    def _has_wrapped_column(self, rows: Sequence[Try]) -> bool:
        """Whether a script put quotes round every cell of a column, and doubled none inside."""
        columns = zip(*(self.split(row.lines[0]) for row in rows if row.filled), strict=False)
        return any(
            all(x.startswith('"') for x in cells) and any(x.rstrip().endswith('"') for x in cells)
            for cells in columns
        )

    def _judge_lines(self, rows: Sequence[Try]) -> str | None:
        """Tell a cell of several lines from rows between two stray quotes, by their ids."""
        by_row = [row.cells for row in rows if row.cells and row.filled]
        by_line = [self.split(line) for row in rows for line in row.filled]
        for i in (0, -1) if self.width > 1 else ():
            row_steps, line_steps = (_steps([x[i] for x in cells]) for cells in (by_row, by_line))
            if line_steps:
                return "text" if line_steps == {1} and row_steps != {1} else None
            if row_steps:
                return "table"
        bare = [cell for row in rows for _, cell in row.columns(quoted=False)]
        is_csv = self.mark != "\t" and not any(self.mark in cell for cell in bare)
        return "table" if is_csv or not bare else None

    def _follow_a_rule(self, rows: Sequence[Try]) -> bool:
        """Whether each column is quoted throughout, or just where a cell has a certain mark."""
        for column in {i for row in rows for i, _ in row.columns(quoted=True)}:
            quoted, bare = (
                [x for row in rows for i, x in row.columns(quoted=is_quoted) if i == column]
                for is_quoted in (True, False)
            )
            marks = [x for x in ",; " if all(x in cell for cell in quoted)]
            is_padded = any(cell != cell.strip() for cell in quoted)  # as tokenized speech is
            if bare and (is_padded or all(any(x in cell for cell in bare) for x in marks)):
                return False
        return True


def _steps(cells: Sequence[str]) -> set[int]:
    """If the cells are ids that rise, give the differences between them."""
    found = [_ID.fullmatch(cell) if len(cell) <= _LONGEST_ID else None for cell in cells]
    steps = {b - a for a, b in pairwise(int(match[1]) for match in found if match)}
    return steps if all(found) and min(steps, default=0) > 0 else set()
