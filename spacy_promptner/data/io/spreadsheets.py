"""CSV and Parquet tables with a text or a span in each row, as records."""

import ast
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO, StringIO
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from ...core.scripts import UNSPACED
from ...util.extras import require_extra
from ..log import quote
from .archives import MAX_BYTES
from .cells import Rows, Separator, best_split, trimmed
from .json_values import DECODER, RepeatedKeyError
from .parquet_files import check_packing, read_batches

_HEADER_LINES = 20
_TEXTS = {"text", "content", "document"}
_HEADINGS = {*_TEXTS, "sentence", "tokens", "tokenized_text", "annotation_id", "label"}
_READ = {
    *_HEADINGS,
    "labels",
    "spans",
    "entities",
    "ner",
    "ner_tags",
    "tags",
    "start",
    "end",
    "type",
}
_LONGEST_WORD = 12  # characters, in a script without spaces
_CLAUSE = re.compile(r"\w[\u3001\u3002\uff01\uff0c\uff1f]")
_LIST = re.compile(r"""\s*(\[\s*([\[({"'].+|\d.*)?\]|\{\s*["'].+\})\s*$""", re.DOTALL)
# NumPy prints an array with no commas between its items.
_ITEM = re.compile(r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[\d}\]])(\s+(?=['"\d{\[]))?""")

Row = tuple[str, Any]


class Table(NamedTuple):
    """title: The lines above the header. header: Its cells, as they stand."""

    title: list[tuple[str, str]]
    header: list[str]
    rows: Rows


@dataclass
class Sheet:
    """A whole table. faults: The place and the problem of each row or cell that is left out.

    is_inferred: As for `Rows`.
    """

    rows: list[Row] = field(default_factory=list)
    title: list[tuple[str, str]] = field(default_factory=list)
    faults: list[tuple[str, str]] = field(default_factory=list)
    is_inferred: bool = False


def open_table(
    lines: Iterable[str], headings: Collection[str], usual: str = ",", quotes: str | None = None
) -> Table | None:
    """Find the first line with one of these headings, in any case, and take its separator.

    usual: The separator of a table with one column. quotes: As for `Rows`.
    """
    lines = iter(lines)
    top = list(islice(lines, _HEADER_LINES))
    for i, line in enumerate(top):
        split = best_split(map(Separator, usual + ",;\t"), [line], len)
        header = trimmed(split(line))
        if any(cell.casefold() in headings for cell in header) and not any(
            map(str.isdecimal, header)
        ):
            title = [(f"line {n}", x) for n, x in enumerate(top[:i], 1) if x.strip(",; \t\r\n")]
            rows = Rows(line, split.mark, chain(top[i + 1 :], lines), i + 2, quotes)
            return Table(title, header, rows)
    return None


def name_columns(header: Iterable[str]) -> list[str]:
    """Name a column that has no heading, or that of an earlier one, by its number."""
    names: dict[str, None] = {}
    for i, name in enumerate(header, 1):
        while not name or name in names:
            name = f"{name or 'column'} {i}"
        names[name] = None
    return list(names)


def has_phrases(rows: Sequence[Row]) -> bool:
    """Whether a table has a text in each row."""
    names = _TEXTS & rows[0][1].keys() if rows else ()
    return any(are_phrases([str(row[name]) for _, row in rows]) for name in names)


def are_phrases(cells: Sequence[str]) -> bool:
    """Whether most hold several words, as a column of tokens does not."""

    def is_phrase(cell: str) -> bool:
        is_long = len(cell) > _LONGEST_WORD and UNSPACED.search(cell)
        return bool(" " in cell or is_long or _CLAUSE.search(cell))

    return 2 * sum(is_phrase(cell.strip()) for cell in cells) > len(cells)


def as_fields(header: list[str], cells: list[str]) -> dict[str, Any]:
    if "".join(cells[len(header) :]).strip():
        raise ValueError(
            f"it has {len(cells)} cells, and the header has {len(header)}. Put quotes around a "
            "cell that holds the separator."
        )
    return {name: cell for name, cell in zip_longest(header, cells, fillvalue="") if name}


def read_csv(text: str, named: Collection[str], quotes: str | None) -> Sheet:
    """named: Further headings that are to be read, in lower case."""
    table = open_table(StringIO(text, newline=""), {*_HEADINGS, *named}, quotes=quotes)
    if table is None:
        return Sheet()
    header = [name.casefold() for name in table.header]
    names, sheet = name_columns(header), Sheet(title=table.title)
    for number, cells in table.rows:
        try:
            sheet.rows.append((f"line {number}", as_fields(names, cells)))
        except ValueError as error:
            sheet.faults.append((f"line {number}", str(error)))
    sheet.is_inferred = table.rows.is_inferred
    sheet.faults[:0] = [(f"line {number}", problem) for number, problem in table.rows.faults]
    _check_repeated(sheet, header, named)
    return sheet


def read_parquet(path: Path, data: bytes, named: Collection[str]) -> Sheet:
    require_extra("ray", "Parquet", "pyarrow")
    from pyarrow import ArrowException

    rows: list[dict[str, Any]] = []
    header: list[str] = []
    try:
        check_packing(path, BytesIO(data), MAX_BYTES)
        for batch, _ in read_batches(BytesIO(data)):
            header = [name.casefold() for name in batch.schema.names]
            rows += batch.rename_columns(name_columns(header)).to_pylist()
    except (ArrowException, OSError) as error:
        raise ValueError(f"{path}: it is cut short or damaged ({error}). Copy it again.") from error
    sheet = Sheet([(f"row {i}", row) for i, row in enumerate(rows, 1)])
    _check_repeated(sheet, header, named)
    return sheet


def _check_repeated(sheet: Sheet, header: list[str], named: Collection[str]) -> None:
    """Find a row in which two columns with one heading give rival texts or spans."""
    for heading, name in zip(header, name_columns(header), strict=True):
        if name != heading and (heading in _READ or heading in named):
            problem = f"two columns are headed {quote(heading)}, and differ. Rename or remove one."
            places = (place for place, row in sheet.rows if row[name] != row[heading])
            sheet.faults += [(place, problem) for place in islice(places, 1)]


def parse_lists(sheet: Sheet, is_typed: bool, text: str = "text") -> list[Row]:
    """Parse the columns of lists. A CSV without one is some other kind of table, and gives none."""
    rows, names = sheet.rows, []
    for name in rows[0][1] if rows else ():
        cells = [cell for _, row in rows if isinstance(cell := row[name], str) and cell.strip()]
        if name not in (*_TEXTS, text) and 2 * sum(bool(_LIST.match(x)) for x in cells) > len(
            cells
        ):
            names.append(name)
    if not (names or is_typed):
        return []
    return [(place, row | {x: _parse(sheet, place, row[x]) for x in names}) for place, row in rows]


def _parse(sheet: Sheet, place: str, cell: str | None) -> Any:
    """Read JSON, or a Python list or a NumPy array as pandas writes it."""
    if not (cell and cell.strip()):
        return None
    with suppress(ValueError, RecursionError):
        try:
            return DECODER.decode(cell)
        except RepeatedKeyError as error:
            sheet.faults.append((place, f"it has {error}"))
            return None
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval(_ITEM.sub(lambda x: x[1] + "," * bool(x[2]), cell.strip()))
    sheet.faults.append((place, f"{quote(cell)} is not a list in JSON or Python. Correct it."))
    return None
