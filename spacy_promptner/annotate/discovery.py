"""Whether INPUT holds texts to stream, or is an annotated corpus whose texts are wanted."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..data.formats.common.tags import is_tag
from ..data.io.held import held
from ..data.io.spreadsheets import are_phrases
from ..data.log import Log
from ..data.options import ReadOptions
from ..data.texts import read_texts
from ..util.extras import require_extra
from .inputs import Entry, Inputs, kind_of
from .records import parse, text_field
from .settings import Settings

_OFFSET = re.compile("start|begin", re.IGNORECASE)


def find_inputs(path: Path, settings: Settings, log: Log, format: str | None = None) -> Inputs:
    """format: That of a corpus. Without it, a corpus is what has no field for the text."""
    reading = ReadOptions(format=format, quotes=settings.quotes)
    if (data := held(path)) is not None:  # a list of texts, as JSON
        corpus = [
            _entry(f"{path}, text {i}", x, settings) for i, x in enumerate(json.loads(data), 1)
        ]
        return Inputs(Path(), {path.name: len(data)}, settings, corpus)
    if not (path.is_file() or path.is_dir()):
        raise ValueError(f"{path} is no file or folder. Correct INPUT.")
    folder = path if path.is_dir() else path.parent
    files = sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
    names = {file.relative_to(folder).as_posix(): file for file in files}
    names = {name: x for name, x in names.items() if x == path or "/." not in f"/{name}"}
    # Beside other texts, a table is more likely to describe them.
    own = [name for name in names if kind_of(name) not in (None, "table")]
    sizes = {name: names[name].stat().st_size for name in own or filter(kind_of, names)}
    if "parquet" in map(kind_of, sizes):
        require_extra("ray", "Parquet", "pyarrow")
    inputs = Inputs(folder.resolve(), sizes, settings)
    inputs.check_packing()
    is_named = settings.text_field != Settings().text_field
    if format or not (sizes and (is_named or _opens_with_text(inputs))):
        try:
            if corpus := _read_corpus(path, settings, log, reading):
                size = sum(len(entry.line or "") for entry in corpus)
                return inputs._replace(sizes={path.name: size}, corpus=corpus)
            cause = "It holds no text."
        except ValueError as error:
            cause = str(error)
        if format or not sizes:
            raise ValueError(
                f"{path} has nothing to annotate. Give files that end in .txt, .jsonl, .csv or "
                f".parquet, or a corpus that `convert` reads. Unpack a zip of plain texts. {cause}"
            )
    for name in sorted(names.keys() - sizes.keys()):
        log.lost["files of other kinds"].add(name)
    for place in inputs.titles():
        log.lost["lines above the data, taken for a title"].add(place)
    return inputs


def all_texts(path: Path, settings: Settings) -> list[str]:
    """Read the texts of a corpus, or else of whatever `annotate` streams."""
    with suppress(ValueError):
        return [text for _, text in read_texts(path, Log(), ReadOptions(quotes=settings.quotes))]
    texts, settings = [], settings._replace(spans_field="")
    for chunk in find_inputs(path, settings, Log()).chunks():
        for entry in chunk.entries:
            try:
                fields = parse(entry.line, settings)
                texts.append(str(fields[text_field(fields, settings)]))
            except ValueError as error:
                raise ValueError(f"Cannot read {path}, at {entry.place}. {error}") from error
    return texts


def _first_records(inputs: Inputs) -> list[tuple[str, dict[str, Any]]]:
    """Give the text and the other fields of those that have a text."""
    records, settings = [], inputs.settings._replace(spans_field="")
    with suppress(ValueError, StopIteration):
        for entry in next(inputs.chunks()).entries:
            with suppress(ValueError):
                fields = parse(entry.line, settings)
                records.append((str(fields.pop(text_field(fields, settings))), fields))
    return records


def _opens_with_text(inputs: Inputs) -> bool:
    """A column file may have a column headed `text` too, but with words in it and tags beside.

    A table with a span in each row may have its mentions there.
    """
    if not (records := _first_records(inputs)) or kind_of(min(inputs.sizes)) != "table":
        return bool(records)
    cells = (str(cell).strip() for _, fields in records for cell in fields.values())
    has_offsets = any(_OFFSET.match(name) for name in records[0][1])
    return are_phrases([text for text, _ in records]) or not (
        has_offsets or any(map(is_tag, cells))
    )


def _read_corpus(path: Path, settings: Settings, log: Log, reading: ReadOptions) -> list[Entry]:
    own = Log()
    entries = [_entry(place, text, settings) for place, text in read_texts(path, own, reading)]
    log.lost |= {reason: x for reason, x in own.lost.items() if reason.startswith("files")}
    return entries


def _entry(place: str, text: str, settings: Settings) -> Entry:
    return Entry(place, json.dumps({"id": place, settings.text_field: text}, ensure_ascii=False))
