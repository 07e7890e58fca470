"""CSV and Parquet tables with a text or a span in each row, as records."""

import ast
import csv
import json
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO, StringIO
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from ..util.extras import require_extra
from .archives import check_size
from .log import quote

PARQUET = b"PAR1"
_HEADER_LINES = 20
_TEXTS = {"text", "content", "document"}
_HEADINGS = {*_TEXTS, "sentence", "tokens", "tokenized_text", "annotation_id", "label"}
_LIST = re.compile(r"""\s*(\[\s*([\[({"'].+|\d.*)?\]|\{\s*["'].+\})\s*$""", re.DOTALL)
# NumPy prints an array with no commas between its items.
_ITEM = re.compile(r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[\d}\]])(\s+(?=['"\d{\[]))?""")

Row = tuple[str, dict[str, Any]]


class Table(NamedTuple):
    """title: The lines above the header. rows: The cells of each that is filled, with its place."""

    title: list[tuple[str, str]]
    header: list[str]
    rows: Iterator[tuple[str, list[str]]]


@dataclass
class Sheet:
    """A whole table. faults: The place and the problem of each row or cell that is left out."""

    rows: list[Row] = field(default_factory=list)
    title: list[tuple[str, str]] = field(default_factory=list)
    faults: list[tuple[str, str]] = field(default_factory=list)


def open_table(lines: Iterable[str], headings: Collection[str]) -> Table | None:
    """Find the first line with one of these headings, in any case, and take its separator."""
    lines = iter(lines)
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))  # a cell may hold a document
    top = list(islice(lines, _HEADER_LINES))
    for i, line in enumerate(top):
        read = partial(csv.reader, [line.rstrip()], skipinitialspace=True)
        splits = {mark: next(read(delimiter=mark), []) for mark in ",;\t"}
        mark = max(splits, key=lambda mark: len(splits[mark]))
        header = [cell.strip() for cell in splits[mark]]
        if any(cell.casefold() in headings for cell in header) and not any(
            map(str.isdecimal, header)
        ):
            title = [(f"line {n}", x) for n, x in enumerate(top[:i], 1) if x.strip(",; \t\r\n")]
            is_spaced = 0 < line.count(f"{mark} ") == line.count(mark)
            rows = _rows(chain(top[i + 1 :], lines), mark, is_spaced, i + 2)
            return Table(title, _named(header), rows)
    return None


def _rows(
    lines: Iterator[str], mark: str, is_spaced: bool, number: int
) -> Iterator[tuple[str, list[str]]]:
    """A row whose quotes do not pair up was written without quoting, and is one line.

    is_spaced: Whether a space follows each separator. If it were kept, offsets would be one off.
    """
    waiting: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while line := waiting.popleft() if waiting else next(lines, ""):
            taken.append(line)
            yield line

    while True:
        try:
            reader = csv.reader(feed(), delimiter=mark, skipinitialspace=is_spaced, strict=True)
            cells = next(reader, None)
        except csv.Error:
            waiting.extendleft(reversed(taken[1:]))
            del taken[1:]
            cells = re.split(mark + " ?" * is_spaced, taken[0].rstrip("\r\n"))
        if cells is None:
            return
        if "".join(cells).strip():
            yield f"line {number}", cells
        number += len(taken)
        taken.clear()


def _named(header: list[str]) -> list[str]:
    """Name a column that has no heading, or that of an earlier one, by its number."""
    while header and not header[-1]:
        header.pop()
    names: dict[str, None] = {}
    for i, name in enumerate(header, 1):
        names[name if name and name not in names else f"{name or 'column'} {i}"] = None
    return list(names)


def as_fields(header: list[str], cells: list[str]) -> dict[str, Any]:
    if "".join(cells[len(header) :]).strip():
        raise ValueError(
            f"it has {len(cells)} cells, and the header has {len(header)}. Put quotes around a "
            "cell that holds the separator."
        )
    return {name: cell for name, cell in zip_longest(header, cells, fillvalue="") if name}


def read_csv(text: str) -> Sheet:
    table = open_table(StringIO(text, newline=""), _HEADINGS)
    if table is None:
        return Sheet()
    header, sheet = [name.casefold() for name in table.header], Sheet(title=table.title)
    for place, cells in table.rows:
        try:
            sheet.rows.append((place, as_fields(header, cells)))
        except ValueError as error:
            sheet.faults.append((place, str(error)))
    return sheet


def read_parquet(path: Path, data: bytes) -> Sheet:
    require_extra("ray", "Parquet", "pyarrow")
    from pyarrow import ArrowException, parquet

    rows: list[dict[str, Any]] = []
    try:
        file, size = parquet.ParquetFile(BytesIO(data)), 0
        for batch in file.iter_batches(256, use_threads=False):
            check_size(path, size := size + batch.nbytes)
            rows += batch.rename_columns([x.casefold() for x in batch.schema.names]).to_pylist()
    except (ArrowException, OSError) as error:
        raise ValueError(f"{path}: it is cut short or damaged ({error}). Copy it again.") from error
    return Sheet([(f"row {i}", row) for i, row in enumerate(rows, 1)])


def parquet_info(data: bytes) -> Any:
    """Give the description that a Hugging Face dataset stores in its Parquet files."""
    from pyarrow import parquet

    metadata = parquet.read_schema(BytesIO(data)).metadata or {}
    return json.loads(metadata.get(b"huggingface", "{}")).get("info")


def parse_lists(sheet: Sheet, is_typed: bool) -> list[Row]:
    """Parse the columns of lists. A CSV without one is some other kind of table, and gives none."""
    rows, names = sheet.rows, []
    for name in rows[0][1] if rows else ():
        cells = [cell for _, row in rows if isinstance(cell := row[name], str) and cell.strip()]
        if name not in _TEXTS and 2 * sum(bool(_LIST.match(x)) for x in cells) > len(cells):
            names.append(name)
    if not (names or is_typed):
        return []
    return [(place, row | {x: _parse(sheet, place, row[x]) for x in names}) for place, row in rows]


def _parse(sheet: Sheet, place: str, cell: str | None) -> Any:
    """Read JSON, or a Python list or a NumPy array as pandas writes it."""
    if not (cell and cell.strip()):
        return None
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval(_ITEM.sub(lambda x: x[1] + "," * bool(x[2]), cell.strip()))
    sheet.faults.append((place, f"{quote(cell)} is not a list in JSON or Python. Correct it."))
    return None
