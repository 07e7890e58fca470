"""The files of a corpus, and the format of each."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from pathlib import Path
from typing import Any

from ..util.in_place import check_whole
from .formats import OF_RECORDS, WITHOUT_OFFSETS, Format, known_formats
from .gold.offsets import recount
from .io.archives import is_hidden, is_zip, read_zip
from .io.field_names import UNUSED
from .io.held import exists, held
from .io.parquet_files import PARQUET
from .io.spreadsheets import has_phrases
from .log import Log, quote
from .options import UNSETTLED, ReadOptions
from .source import NotTextError, Source

_TEXT_SUFFIXES = (".json", ".jsonl", ".txt", ".tsv", ".csv", ".conll", ".ann", ".bio", ".iob")
_WITH_KEYS = {*OF_RECORDS, "spacy-pairs", "span-rows"}
_FIELDS = (
    "If your records or columns have names of their own, give those with --fields, as in "
    "text=body,spans=mentions,start=from,end=to,label=kind."
)
_BACKUP = re.compile(r".*(~|\.(bak|bk|backup|old|orig|save|swp|tmp)\d*)|#.*#|~\$.*", re.IGNORECASE)


def corpus_files(path: Path) -> list[Path]:
    """List a folder and its subfolders, but for hidden files and the output of training."""
    if not exists(path):
        raise ValueError(f"{path} does not exist. Give an annotated file, or a folder of them.")
    if not path.is_dir():
        return [path]
    files, folders, seen = [], [path], {path.resolve()}
    for folder in folders:
        check_whole(folder)
        for child in sorted(folder.iterdir()):
            if is_hidden(child.name) or child.resolve() in seen:
                continue
            if not child.is_dir():
                files.append(child)
            elif not (child / "config.cfg").exists():
                seen.add(child.resolve())
                folders.append(child)
    return sorted(files)


def is_folder(path: Path) -> bool:
    return path.is_dir() or is_zip(path)


def open_corpus(
    path: Path,
    log: Log,
    reading: ReadOptions = UNSETTLED,
    skip: Path | None = None,
    **settings: Any,
) -> Iterator[tuple[Source, Format]]:
    """Yield each file that holds annotations, and count the others in the log.

    skip: A file to pass over, such as the output of an earlier conversion.
    settings: For each `Source`.
    """
    known, is_alone = known_formats(), not is_folder(path)
    format = reading.format and find_format(reading.format)
    if held(path) is not None:  # a format that is named is for the files beside these Docs
        format = "docbin"
    archive = read_zip(path) if is_zip(path) else None
    files = corpus_files(path) if archive is None else sorted(archive)
    files = [file for file in files if not skip or file.resolve() != skip.resolve()]
    for file in () if is_alone else files:
        if _BACKUP.fullmatch(file.name):
            log.lost["editors' backups, which are not data"].add(str(file))
    files = [file for file in files if file == path or not _BACKUP.fullmatch(file.name)]
    wanted = (
        _choose(files, known[format], reading, archive) if format and not is_alone else set(files)
    )
    first = None
    for file in files:
        if file in log.files or file not in wanted:
            continue
        source = Source(file, log, reading, archive, **settings)
        name = format or _recognise(source, known, is_alone=is_alone)
        if name is None:
            continue
        if first and name != log.format:
            raise ValueError(
                f"{path} mixes formats: {first} is {log.format}, and {file} is {name}. Name a "
                "single file or subfolder, or choose one kind with --format."
            )
        if name in _WITH_KEYS:
            source.check_fields(are_rows=name == "span-rows")
            for role in (role for role in reading.field_names if role in UNUSED.get(name, ())):
                raise source.error(
                    "",
                    f"it is read as {name}, which has no use for {role} in --fields. Leave that "
                    "out, or name another format with --format.",
                )
        elif reading.fields:
            source.note("", f"files that --fields does not apply to, since they are {name}")
        first, log.format = first or file, name
        log.n_files += 1
        yield source.claim(), known[name]
    if first is None:
        advice = _advice(known, settings.get("wants_every_text", False))
        raise ValueError(f"{path} has no file in a known format. {advice}")
    for file in files:
        if file not in log.files:
            log.lost[f"files that are not in the {log.format} format"].add(str(file))


@contextmanager
def naming_format(source: Source) -> Iterator[None]:
    """Add to an error what the file was taken for, since that may be the cause."""
    try:
        yield
    except ValueError as error:
        name, advice = source.log.format, []
        if not source.options.format:
            advice += [f"The format was guessed to be {name}: --format names another."]
        if name in _WITH_KEYS:
            renamed = "The keys in --fields go by their usual names here."
            advice += [renamed if source.options.fields else _FIELDS]
        raise ValueError(" ".join([str(error), *advice])) from error


def find_format(format: str) -> str:
    """Give the name as it is registered."""
    known = known_formats()
    for name in known:
        if name.lower() == format.lower():
            return name
    raise ValueError(f"There is no format {quote(format)}. Choose from {', '.join(known)}.")


def _choose(
    files: list[Path], format: Format, reading: ReadOptions, archive: dict[Path, bytes] | None
) -> set[Path]:
    """Pick a folder's files for a forced format: those named like one that it recognises."""

    def is_likely(file: Path) -> bool:
        try:
            return bool(format.recognise(Source(file, options=reading, archive=archive)))
        except ValueError:
            return False

    suffixes: set[str] = set()
    for file in files:
        if Source(file).suffix not in suffixes and is_likely(file):
            suffixes.add(Source(file).suffix)
    return {file for file in files if not suffixes or Source(file).suffix in suffixes}


def _recognise(source: Source, known: dict[str, Format], *, is_alone: bool) -> str | None:
    not_text = None
    for name, format in known.items():
        try:
            # A table of texts may have a column of topics, and `other` among them.
            if format.recognise(source) and not (name == "io-columns" and has_phrases(source.rows)):
                _check_rivals(source, name, known)
                return name
        except NotTextError as error:
            not_text = error
    if (
        not_text
        and not source.data.startswith(PARQUET)
        and (is_alone or source.suffix in _TEXT_SUFFIXES)
    ):
        raise not_text
    if not is_alone:
        return None
    if not (source.json or (not source.data.startswith(PARQUET) and source.sample)):
        raise source.error("", "the file is empty. Export it again.")
    source.check_fields(are_rows=not source.json)
    place, first = next(iter(source.json or source.rows), ("", None))
    if isinstance(first, dict):
        clue = f"no known format has the keys {quote(list(first), 200)}"
    else:
        clue = f"no known format starts with {quote(source.sample[0])}"
    raise source.error(place, f"{clue}. {_advice(known, source.wants_every_text)}")


def _check_rivals(source: Source, name: str, known: dict[str, Format]) -> None:
    """Stop where JSON records have the keys of two formats, and those give different spans."""
    if name not in OF_RECORDS or source.wants_every_text:
        return
    others = [x for x in OF_RECORDS if x != name and known[x].recognise(source)]
    spans = _spans_as(source, name, known) if others else None
    for other in others if spans else ():
        if _spans_as(source, other, known) not in (spans, set()):
            raise source.error(
                "",
                f"it fits both {name} and {other}, which give different spans. Choose one with "
                "--format.",
            )


def _spans_as(source: Source, name: str, known: dict[str, Format]) -> set[tuple[str, str]]:
    """Give the letters and label of each span, or none if the format cannot read the file."""
    trial, spans = copy(source), set()
    trial.log = Log()
    with suppress(ValueError):
        records = list(known[name].read(trial))
        if name not in WITHOUT_OFFSETS:
            recount(records, trial)
        for record in records:
            units = record.words or [] if record.text is None else record.text
            for start, end, label, *_ in record.entities:
                if end > len(units):
                    return set()
                spans.add(("".join("".join(units[start:end]).split()), str(label)))
    return spans


def _advice(known: dict[str, Format], wants_every_text: bool) -> str:
    """The commands that want only texts have no --fields."""
    advice = f"To see why a format does not fit, name it with --format: {', '.join(known)}."
    return advice if wants_every_text else f"{_FIELDS} {advice}"
