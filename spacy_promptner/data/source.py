"""One file of a corpus, as a reader sees it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from ..core.defaults import SPANS_KEY
from .io.archives import read_file, read_gzip
from .io.field_names import find_missing, rename_records, rename_rows
from .io.json_values import is_json, parse_values
from .io.parquet_files import PARQUET, PackedError
from .io.quoted_gold import BOTH_WAYS, quotes_by_spans
from .io.spreadsheets import Row, Sheet, parse_lists, read_csv, read_parquet
from .log import Log, quote
from .options import UNSETTLED, ReadOptions
from .records import Record

_SAMPLE_CHARACTERS = 200_000
_SAMPLE_LINES = 200
_TITLE, _TITLE_LINES = "lines above the data, taken for a title", 5
_EMPTY_ROWS = re.compile(r"\n(?:[\s,;]{100,}|\s+)\n")

Line = tuple[str, str]


class NotTextError(ValueError):
    pass


@dataclass
class Source:
    """A file's text, and the way to report on it. A `place` is such as "line 12".

    archive: The files of the zip that holds this one.
    spans_key: The group to read, where a format has several.
    wants_every_text: Whether the texts that have no gold are to be read too.
    """

    path: Path
    log: Log = field(default_factory=Log)
    options: ReadOptions = UNSETTLED
    archive: Mapping[Path, bytes] | None = field(default=None, repr=False)
    spans_key: str = SPANS_KEY
    wants_every_text: bool = False

    @cached_property
    def data(self) -> bytes:
        """The file's bytes, unpacked if its name ends in .gz."""
        data = read_file(self.path) if self.archive is None else self.archive[self.path]
        return read_gzip(self.path, data) if self._is_gzipped else data

    @cached_property
    def text(self) -> str:
        """UTF-8, or UTF-16 after its BOM. Any line ending becomes a line feed."""
        return self._decode().replace("\r\n", "\n").replace("\r", "\n")

    def _decode(self) -> str:
        import webencodings  # which an export runs without

        try:
            return str(webencodings.decode(self.data, "utf-8", errors="strict")[0])
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise NotTextError(
                f"{self.path}, line {line}: this is not UTF-8 text. Save the file again as UTF-8, "
                "or unpack it if it is an archive."
            ) from error

    def lose(self, place: str, reason: str, count: int = 1) -> None:
        """Count something that is not kept. The reason is a plural: "empty tokens"."""
        self.log.lost[reason].add(self.at(place), count)

    def note(self, place: str, what: str, count: int = 1) -> None:
        self.log.noted[what].add(self.at(place), count)

    def error(self, place: str, problem: str) -> ValueError:
        return ValueError(f"{self.at(place)}: {problem}")

    def at(self, place: str) -> str:
        return f"{self.path}, {place}" if place else str(self.path)

    @property
    def suffix(self) -> str:
        return self._unpacked.suffix.lower()

    def beside(self, name: str) -> "Source | None":
        """Find a file that belongs with this one. In the name, {} stands for this one's stem."""
        name = name.format(self._unpacked.stem)
        upper = str(Path(name).with_suffix(Path(name).suffix.upper()))
        for path in map(self.path.with_name, (name, f"{name}.gz", upper)):
            if self._exists(path):
                return replace(self, path=path, options=replace(self.options, fields=None))
        return None

    def _exists(self, path: Path) -> bool:
        return path.is_file() if self.archive is None else path in self.archive

    def claim(self) -> "Source":
        """Mark the file as read, so that a walk through its folder passes over it and its .gz."""
        self.log.files.add(self.path)
        twin = replace(self, path=self.path.with_name(f"{self.path.name}.gz"))
        if self._exists(twin.path) and twin.path not in self.log.files:
            if twin.data != self.data:
                raise self.error("", f"{twin.path.name} differs from it. Rename or remove one.")
            twin.lose("", "packed copies of a file that was read")
            self.log.files.add(twin.path)
        return self

    @cached_property
    def sample(self) -> list[str]:
        """The first lines that are not blank, to recognise a format by."""
        lines = self.text[:_SAMPLE_CHARACTERS].split("\n")
        return [line for line in lines if line.strip()][:_SAMPLE_LINES]

    def lines(self) -> list[Line]:
        """Give each line's place and text. A run of empty rows counts as one.

        The BOMs of files that were joined are left out.
        """
        text = re.sub(r"\n\ufeff(?=\S)", "\n", self.text)
        lines: list[Line] = []
        start, number = 0, 1
        for gap in chain(_EMPTY_ROWS.finditer(text), [None]):
            block = text[start : gap and gap.start()].split("\n") + [""] * bool(gap)
            lines += [(f"line {i}", line) for i, line in enumerate(block, number)]
            if gap:
                number += text.count("\n", start, gap.end())
                start = gap.end()
        return lines

    def skip_title(self, lines: list[Line], first: int) -> list[Line]:
        """Leave out what precedes the first line of data, if it is short enough for a title."""
        title = [(place, line) for place, line in lines[:first] if line.strip()]
        if len(title) > _TITLE_LINES:
            return lines
        for place, line in title:
            self.lose(f"{place}: {quote(line)}", _TITLE)
        return lines[first:]

    @cached_property
    def json(self) -> list[tuple[str, Any]]:
        """Each record and its place: in JSON, or in a table with a column of lists."""
        format = self.options.format and self.options.format.lower()
        return rename_records(self._records, self.options.field_names, format)

    @cached_property
    def rows(self) -> list[Row]:
        """The rows of a CSV or Parquet table, with the headings in lower case."""
        return rename_rows(self._table.rows, self.options.field_names)

    def check_fields(self, *, are_rows: bool) -> None:
        """Stop if --fields names a key that the records lack, or the `rows`."""
        if names := self.options.field_names:
            records = self._table.rows if are_rows else self._records
            if problem := find_missing(records, names, are_rows=are_rows):
                raise self.error("", problem)

    @cached_property
    def _records(self) -> list[Row]:
        is_typed = self.data.startswith(PARQUET)
        text = "" if is_typed else self.text
        try:
            records = parse_values(text, self.suffix)
        except ValueError as error:
            raise self.error(*error.args) from error
        name = self.options.field_names.get("text", "text").casefold()
        return records or parse_lists(self._table, is_typed, name)

    def check_table(self) -> None:
        """Call this on taking the file for a table: count its title, and stop at a broken row."""
        for place, line in self._table.title:
            self.lose(f"{place}: {quote(line.strip())}", _TITLE)
        if self._table.faults:
            raise self.error(*self._table.faults[0])

    @cached_property
    def _table(self) -> Sheet:
        named = {name.casefold() for name in self.options.field_names.values()}
        if not self.data.startswith(PARQUET):
            if is_json(self.text, self.suffix):
                return Sheet()
            sheet = read_csv(self._decode(), named, self.options.quotes)
            return self._by_spans(sheet, named) if sheet.is_inferred else sheet
        try:
            return read_parquet(self.path, self.data, named)
        except PackedError:
            raise
        except (ValueError, ImportError) as error:  # which, in a folder, is skipped and listed
            raise NotTextError(str(error)) from error

    def _by_spans(self, inferred: Sheet, named: set[str]) -> Sheet:
        """Take the reading of a table's quotes that its spans fit, if they fit just one."""
        if self.options.offsets not in (None, "characters"):
            return inferred
        plain = replace(self, options=replace(self.options, quotes="text"))
        readings = quotes_by_spans(plain.rows) or quotes_by_spans(plain.json)
        if readings == {"table"}:
            return read_csv(self._decode(), named, "table")
        if readings == {"text"} and not plain._table.faults:
            return plain._table
        if len(readings) > 1:
            inferred.faults.insert(0, ("", BOTH_WAYS))
        return inferred

    @property
    def _is_gzipped(self) -> bool:
        return self.path.suffix.lower() == ".gz"

    @property
    def _unpacked(self) -> Path:
        return self.path.with_suffix("") if self._is_gzipped else self.path


class Sourced(NamedTuple):
    source: Source
    record: Record
