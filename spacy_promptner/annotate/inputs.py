"""Text, JSONL, CSV and Parquet files as a stream of chunks, each record a line of JSON."""

import hashlib
import json
import lzma
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import TextIOWrapper
from itertools import count
from pathlib import Path
from typing import IO, Any, NamedTuple

from smart_open.compression import compression_wrapper

from ..data.gold.other_fields import as_text
from ..data.io.json_stream import opens_array, read_array
from ..data.io.parquet_files import check_packing, read_batches, take_row
from ..data.io.spreadsheets import as_fields, name_columns, open_table
from .settings import Settings

_KINDS = {".txt": "text", ".parquet": "parquet"}
_KINDS |= dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl")
_KINDS |= dict.fromkeys((".csv", ".tsv"), "table")
_COMPRESSIONS = (".gz", ".bz2", ".xz")
_DAMAGE = (EOFError, OSError, ValueError, zlib.error, lzma.LZMAError)
_ENDS = ("\n", "\r")
_CHUNK_RECORDS = 256
_CHUNK_CHARACTERS = 200_000
_LINE_PER_TEXT = 8  # room for JSON's escapes, and for other fields


class QuotingError(ValueError):
    pass


class Entry(NamedTuple):
    """A record as a `line`, or None if it is too long to hold. From Parquet, it has a `row` too."""

    place: str
    line: str | None
    row: Any = None


class Chunk(NamedTuple):
    """Records that are annotated together, and the `position` in bytes after the last."""

    entries: list[Entry]
    position: int

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps([each[:2] for each in self.entries]).encode()).hexdigest()


class Inputs(NamedTuple):
    """The files to annotate, with their `sizes` by their names within the folder.

    corpus: The texts of annotated files, which are read whole, and so stand for one file.
    """

    folder: Path
    sizes: dict[str, int]
    settings: Settings
    corpus: Sequence[Entry] = ()

    def chunks(self) -> Iterator[Chunk]:
        """The cuts depend on the input alone, so every run gives the model the same batches."""
        entries: list[Entry] = []
        n_characters = before = 0
        for name, size in self.sizes.items():
            for entry, position in self._read(name):
                entries.append(entry)
                n_characters += len(entry.line or "")
                if len(entries) == _CHUNK_RECORDS or n_characters >= _CHUNK_CHARACTERS:
                    yield Chunk(entries, before + position)
                    entries, n_characters = [], 0
            before += size
        if entries:
            yield Chunk(entries, before)

    def titles(self) -> Iterator[str]:
        """Yield the place of each line above a table's header."""
        for name in (name for name in self.sizes if kind_of(name) == "table"):
            with suppress(*_DAMAGE), (self.folder / name).open("rb") as packed:
                table = open_table(_as_lines(packed, name), {self.settings.text_field.casefold()})
                yield from (f"{name}, {place}" for place, _ in (table.title if table else ()))

    def check_packing(self) -> None:
        """Refuse a Parquet file that unpacks to far more than its size."""
        for name in (name for name in self.sizes if kind_of(name) == "parquet"):
            from pyarrow import ArrowException

            try:
                with (self.folder / name).open("rb") as file:
                    check_packing(self.folder / name, file)
            except (ArrowException, OSError) as error:
                raise self._damaged(name, error) from error

    def schemas(self) -> Iterator[tuple[str, Any]]:
        """Yield each file's name, and its Arrow schema if it is Parquet."""
        from pyarrow import ArrowInvalid, parquet

        for name in self.sizes:
            try:
                is_parquet = kind_of(name) == "parquet" and not self.corpus
                yield name, parquet.read_schema(self.folder / name) if is_parquet else None
            except ArrowInvalid as error:
                raise self._damaged(name, error) from error

    def _read(self, name: str) -> Iterator[tuple[Entry, int]]:
        if self.corpus:
            step = self.sizes[name] / len(self.corpus)
            yield from ((entry, round(i * step)) for i, entry in enumerate(self.corpus, 1))
            return
        with (self.folder / name).open("rb") as packed:
            try:
                if kind_of(name) == "parquet":
                    yield from _read_parquet(packed, name, self.sizes[name])
                    return
                file = _as_lines(packed, name)
                read = _read_table if kind_of(name) == "table" else _read_text
                for entry in read(file, name, self.settings):
                    yield entry, packed.tell()
            except KeyError as error:
                raise ValueError(
                    f"{self.folder / name} has no column headed {error}. Name the column of the "
                    "texts with --text-field. If it has that column, save the file as UTF-8."
                ) from error
            except QuotingError as error:
                raise QuotingError(f"{self.folder / name}, {error}") from error
            except _DAMAGE as error:
                raise self._damaged(name, error) from error

    def _damaged(self, name: str, error: Exception) -> ValueError:
        return ValueError(
            f"{self.folder / name} is cut short, damaged or not what its suffix says ({error}). "
            "Replace it, and start again with --overwrite."
        )


def kind_of(name: str) -> str | None:
    path = Path(name.lower())
    if path.suffix in _COMPRESSIONS and Path(path.stem).suffix != ".parquet":
        path = Path(path.stem)
    return _KINDS.get(path.suffix)


def _as_lines(packed: IO[bytes], name: str) -> IO[str]:
    """Bytes that are not UTF-8 spoil their own record alone."""
    unpacked = compression_wrapper(packed, "rb", filename=name.lower())
    return TextIOWrapper(unpacked, "utf-8-sig", "surrogateescape", newline="")


def _read_table(file: IO[str], name: str, settings: Settings) -> Iterator[Entry]:
    usual = "\t" if ".tsv" in Path(name.lower()).suffixes else ","
    table = open_table(file, {settings.text_field.casefold()}, usual, settings.quotes)
    if table is None:
        raise KeyError(settings.text_field)
    names = name_columns(table.header)
    for number, cells in table.rows:
        if table.rows.faults:
            break
        try:
            fields: Any = as_fields(names, cells)
        except ValueError:
            fields = cells
        yield Entry(f"{name}, line {number}", json.dumps(fields, ensure_ascii=False))
    for number, problem in table.rows.faults:
        raise QuotingError(f"line {number}: {problem}")


def _read_text(file: IO[str], name: str, settings: Settings) -> Iterator[Entry]:
    def as_record(identity: str, text: str) -> str:
        return json.dumps({"id": identity, settings.text_field: text}, ensure_ascii=False)

    limit, is_json = _LINE_PER_TEXT * settings.max_characters, kind_of(name) == "jsonl"
    limit = max(limit, _CHUNK_CHARACTERS)
    if not (is_json or settings.lines):
        text = file.read(limit)
        yield Entry(name, as_record(name, text) if len(text) < limit else None)
        return
    is_first = is_json
    for number in count(1):
        place, line = f"{name}, line {number}", file.readline(limit)
        if not line:
            return
        if is_first and opens_array(line):
            for i, record in enumerate(read_array(file, line, limit), 1):
                yield Entry(f"{name}, record {i}", record)
            return
        is_first &= not line.strip()
        if len(line) == limit and not line.endswith(_ENDS):
            while line and not line.endswith(_ENDS):
                line = file.readline(limit)
            yield Entry(place, None)
        elif (line := line.rstrip("\r\n").removeprefix("\ufeff")).strip():  # of joined files
            yield Entry(place, line.strip() if is_json else as_record(f"{name}:{number}", line))


def _read_parquet(file: IO[bytes], name: str, size: int) -> Iterator[tuple[Entry, int]]:
    number = 0
    for batch, n_rows in read_batches(file):
        for i, fields in enumerate(
            batch.rename_columns(name_columns(batch.schema.names)).to_pylist()
        ):
            number += 1
            line = json.dumps(fields, ensure_ascii=False, default=as_text)
            yield Entry(f"{name}, row {number}", line, take_row(batch, i)), size * number // n_rows
