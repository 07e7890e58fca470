"""Prodigy's JSONL, whose spans count characters."""

from collections.abc import Iterator

from ..json_records import (
    FieldError,
    Fields,
    any_record,
    get,
    get_list,
    get_offset,
    get_repeated,
    read_each,
)
from ..records import Mention, Record
from ..source import Source

_OWN_KEYS = {"spans", "answer", "_input_hash"}


def recognise(source: Source) -> bool:
    return any_record(source, lambda fields: "text" in fields and fields.keys() & _OWN_KEYS)


def read(source: Source) -> Iterator[Record]:
    return read_each(source, _parse, "{text, spans: [{start, end, label}]}")


def _parse(source: Source, place: str, fields: Fields) -> Iterator[Record]:
    text, tokens = get(fields, "text", kind=str), get_list(fields, "tokens")
    if not _is_accepted(fields):
        source.lose(place, "records that were rejected or ignored")
        return
    if fields.get("_view_id") == "ner":
        source.note(place, "yes-or-no decisions on one span, whose texts may hold other entities")
    entities = []
    for span in get_list(fields, "spans"):
        start, end = _bounds(span, tokens)
        if _is_accepted(span):
            entities.append(Mention(start, end, span.get("label"), get_repeated(span, "text")))
        else:
            source.lose(place, "spans that were rejected")
    words = [_spelling(token, text) for token in tokens]
    yield Record(place=place, text=text, words=words or None, entities=entities)


def _is_accepted(fields: Fields) -> bool:
    return str(fields.get("answer") or "accept").strip().lower() == "accept"


def _bounds(span: Fields, tokens: list[Fields]) -> tuple[int, int]:
    if isinstance(span, dict) and "start" not in span and "token_start" in span:
        first, last = get_offset(span, "token_start"), get_offset(span, "token_end")
        if max(first, last) >= len(tokens):
            raise FieldError(f"{first} to {last} is not a span of its {len(tokens)} tokens")
        return get_offset(tokens[first], "start"), get_offset(tokens[last], "end")
    return get_offset(span, "start"), get_offset(span, "end")


def _spelling(token: Fields | str, text: str) -> str:
    """Take it from the text, since word pieces are stored with marks and in lower case."""
    if isinstance(token, str):
        return token
    return text[get_offset(token, "start") : get_offset(token, "end")]
