"""--fields: records with keys of their own, renamed to those that the formats know."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ..log import quote
from .json_values import is_pair
from .spreadsheets import Row

Fields = dict[str, Any]

SPAN_KEYS = ("spans", "entities", "label", "labels", "ner", "ner_tags", "entity_mentions")
# The headings of a table with a span in each row.
ROW_COLUMNS = {
    "text": ("content", "sentence", "document", "text"),
    "start": ("start", "start_char", "start_offset", "begin"),
    "end": ("end", "end_char", "end_offset"),
    "label": ("label", "type", "entity_type", "tag", "entity"),
}
_LISTS = (*SPAN_KEYS, "annotations", "annotation", "ents", "tags")
# The key that each role's field gets, and then the others that a reader would take for it.
_OF_RECORDS = {
    "text": ("text", "content"),
    "tokens": ("tokens", "words", "tokenized_text"),
    "spans": ("entities", *_LISTS, "data"),
    "tags": ("ner_tags", *_LISTS),
    "document": ("doc_id",),
    "annotator": ("annotator", "_annotator_id", "_session_id", "completed_by"),
}
_OF_SPANS = {
    "start": ("start", "start_offset"),
    "end": ("end", "end_offset"),
    "label": ("label", "type", "entity_type"),
    "mention": ("text", "phrase"),
}
_OF_ROWS = {**_OF_SPANS, "text": ("text", "content", "sentence", "document")}
_OF_ROWS |= {"mention": ("mention",), "annotator": ("annotator",), "document": ("doc_id",)}
ROLES = (*_OF_RECORDS, *_OF_SPANS)
# The roles that a format has no use for.
UNUSED = {
    "span-rows": ("tokens", "spans", "tags"),
    "huggingface": ("text", *_OF_SPANS),
    "prodigy": ("tags",),
    **dict.fromkeys(("doccano", "spacy-pairs", "dataturks", "label-studio"), ("tokens", "tags")),
}
_ABSENT = object()


def rename_records(records: list[Row], names: Mapping[str, str], format: str | None) -> list[Row]:
    """names: The file's key for each role. format: The one that is asked for, if any."""
    if not names:
        return records
    targets = dict(_OF_RECORDS)
    if format == "prodigy" or (not format and any(_is_task(x, names) for _, x in records)):
        targets["spans"] = ("spans", *targets["spans"])
    return [(place, _rename_record(record, names, targets)) for place, record in records]


def rename_rows(rows: list[Row], names: Mapping[str, str]) -> list[Row]:
    """For a table with a span in each row."""
    return [(place, _rename(row, names, _OF_ROWS)) for place, row in rows] if names else rows


def find_missing(records: list[Row], names: Mapping[str, str], *, are_rows: bool) -> str | None:
    """Say which of the names no record has, or no span."""
    own = [x[1] if is_pair(x) else x for _, x in records if is_pair(x) or isinstance(x, dict)]
    spans = [span for record in own for span in _spans(record, names)]
    for role, name in names.items():
        holders, kind = (spans, "span") if role in _OF_SPANS and not are_rows else (own, "record")
        if holders and all(_take(dict(x), name) is _ABSENT for x in holders):
            return (
                f"--fields has {role}={name}, but no {kind} has that key. The first has "
                f"{quote(list(holders[0]), 200)}. Correct --fields."
            )
    return None


def _is_task(record: Any, names: Mapping[str, str]) -> bool:
    """Only Prodigy's reader knows answers, and texts that come with their tokens."""
    if not isinstance(record, dict):
        return False
    tokens = _take(dict(record), names.get("tokens", "tokens"))
    has_both = isinstance(tokens, list) and ("text" in names or "text" in record)
    return has_both or "_input_hash" in record or record.get("answer") in ("accept", "reject")


def _spans(record: Fields, names: Mapping[str, str]) -> Iterator[Fields]:
    keys = [names["spans"]] if "spans" in names else _LISTS
    for value in (_take(dict(record), key) for key in keys):
        yield from (x for x in (value if isinstance(value, list) else ()) if isinstance(x, dict))


def _rename_record(record: Any, names: Mapping[str, str], targets: Mapping[str, tuple]) -> Any:
    if is_pair(record):
        return [record[0], _rename_record(record[1], names, targets)]
    if not isinstance(record, dict):
        return record
    record = _rename(record, names, targets)
    if isinstance(record.get("tokens"), int) and "tokens" not in names:  # a count of them
        record["record tokens"] = record.pop("tokens")
    for key in _LISTS:
        if isinstance(record.get(key), list):
            record[key] = [_rename_span(span, names) for span in record[key]]
    return record


def _rename_span(span: Any, names: Mapping[str, str]) -> Any:
    if not isinstance(span, dict):
        return span
    usual = {edge: f"{edge}_offset" for edge in ("start", "end") if f"{edge}_offset" in span}
    return _rename(span, {**usual, **names}, _OF_SPANS, "other")


def _rename(
    fields: Fields,
    names: Mapping[str, str],
    targets: Mapping[str, Collection[str]],
    prefix: str = "record",
) -> Fields:
    """A key that would be mistaken for a named one moves aside: `text` becomes `record text`."""
    fields = dict(fields)
    taken = {role: _take(fields, name) for role, name in names.items() if role in targets}
    for key in [key for role in taken for key in targets[role]]:
        if key in fields:
            aside = key
            while aside in fields:
                aside = f"{prefix} {aside}"
            fields[aside] = fields.pop(key)
    return fields | {next(iter(targets[role])): x for role, x in taken.items() if x is not _ABSENT}


def _take(fields: Fields, name: str) -> Any:
    """Remove a key in any letter case, or one such as `note.body` from a copy of its object."""
    if (key := _find(fields, name)) is not None:
        return fields.pop(key)
    outer, dot, inner = name.partition(".")
    if dot and (key := _find(fields, outer)) is not None and isinstance(fields[key], dict):
        fields[key] = dict(fields[key])
        return _take(fields[key], inner)
    return _ABSENT


def _find(fields: Fields, name: str) -> str | None:
    alike = (key for key in fields if str(key).casefold() == name.casefold())
    return name if name in fields else next(alike, None)
