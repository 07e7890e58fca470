"""Prodigy's JSONL, whose spans count characters."""

from collections.abc import Iterator
from typing import Any

from ..json_records import (
    FieldError,
    Fields,
    any_record,
    as_object,
    get,
    get_list,
    get_offset,
    get_repeated,
    has_own_spans,
    read_each,
)
from ..log import quote
from ..records import Mention, Record
from ..source import Source

_OWN_KEYS = {"spans", "answer", "_input_hash"}


def recognise(source: Source) -> bool:
    has_keys = any_record(source, lambda fields: "text" in fields and fields.keys() & _OWN_KEYS)
    return has_keys and has_own_spans(source, "spans")


def read(source: Source) -> Iterator[Record]:
    return read_each(source, _parse, "{text, spans: [{start, end, label}]}", ["spans"])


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
    yield Record(place=place, text=text, words=_words(tokens, text) or None, entities=entities)


def _is_accepted(fields: Fields) -> bool:
    answer = str(fields.get("answer") or "accept").strip().lower()
    if answer not in ("accept", "reject", "ignore"):
        raise FieldError(f"the answer {quote(answer)} is none of accept, reject and ignore")
    return answer == "accept"


def _bounds(span: Fields, tokens: list[Fields]) -> tuple[int, int]:
    if isinstance(span, dict) and "start" not in span and "token_start" in span:
        first, last = get_offset(span, "token_start"), get_offset(span, "token_end")
        if max(first, last) >= len(tokens):
            raise FieldError(f"{first} to {last} is not a span of its {len(tokens)} tokens")
        return get_offset(tokens[first], "start"), get_offset(tokens[last], "end")
    return get_offset(span, "start"), get_offset(span, "end")


def _words(tokens: list[Any], text: str) -> list[str]:
    """Go by the tokens' own text, or by their offsets where that is not the text's spelling.

    Word pieces are stored with marks and in lower case.
    """
    given = [t if isinstance(t, str) else get_repeated(as_object(t), "text") or "" for t in tokens]
    if "".join("".join(given).split()) == "".join(text.split()):
        return given
    return [text[get_offset(token, "start") : get_offset(token, "end")] for token in tokens]
