"""doccano's JSONL, in the layouts of its several versions. Offsets count characters."""

from collections.abc import Iterator
from typing import Any

from ..json_records import (
    FieldError,
    Fields,
    any_record,
    as_offset,
    get,
    get_list,
    get_offset,
    get_repeated,
    is_filled,
    read_each,
)
from ..log import quote
from ..records import Mention, Record
from ..source import Source

_TEXT = ("text", "data")
_SPANS = ("entities", "label", "labels", "annotations")


def recognise(source: Source) -> bool:
    return any_record(source, lambda fields: fields.keys() & _TEXT and fields.keys() & _SPANS)


def read(source: Source) -> Iterator[Record]:
    return read_each(source, _parse, "{text, label: [[start, end, label]]}", _SPANS)


def _parse(source: Source, place: str, fields: Fields) -> Iterator[Record]:
    text = get(fields, *_TEXT, kind=str)
    if not fields.keys() & _SPANS:
        raise FieldError("it has no 'label'")
    entities = []
    keys = [key for key in _SPANS if is_filled(fields, key)]
    for span in [span for key in keys for span in fields[key]] or get_list(fields, *_SPANS):
        if isinstance(span, str) and "entities" in fields:
            source.lose(place, "categories of whole texts, which are not spans")
            continue
        mention = _mention(span)
        if type(mention.label) is int:
            source.note(place, "spans whose label is a number, which was kept as its name")
            mention = mention._replace(label=str(mention.label))
        entities.append(mention)
    yield Record(place=place, text=text, entities=entities)


def _mention(span: Any) -> Mention:
    match span:
        case [start, end, label]:
            return Mention(as_offset(start), as_offset(end), label)
        case dict():
            return Mention(
                get_offset(span, "start_offset", "start"),
                get_offset(span, "end_offset", "end"),
                get(span, "label", "type"),
                get_repeated(span, "text"),
            )
    raise FieldError(f"{quote(span)} is not a span")
