"""What spaCy's `Doc.to_json` gives. Offsets count characters."""

from collections.abc import Iterator
from functools import partial

from ...core.parts import parts_key
from ..gold.other_fields import count_attributes
from ..log import quote
from ..records import Record
from ..source import Source
from .common.json_records import (
    Fields,
    any_record,
    as_mention,
    get,
    get_list,
    get_offset,
    has_own_spans,
    read_each,
)

_OWN_KEYS = ("text", "spans", "ents", "tokens", "sents")


def recognise(source: Source) -> bool:
    def has_groups(fields: Fields) -> bool:
        lists = [group for group in _groups(fields).values() if isinstance(group, list)]
        return "text" in fields and any(
            all(isinstance(x, dict | list) for x in own) for own in lists
        )

    return any_record(source, has_groups) and has_own_spans(source, "ents")


def read(source: Source) -> Iterator[Record]:
    """As in a DocBin, the gold is the span group or else `ents`, and a text may lack it."""
    groups = [_groups(fields) for _, fields in source.json if isinstance(fields, dict)]
    key = source.spans_key if any(source.spans_key in own for own in groups) else "ents"
    filled = sorted({name for own in groups for name, spans in own.items() if spans})
    if filled and key not in filled and not source.wants_every_text:
        raise source.error("", f"its spans are under {filled}. Name one with --spans-key.")
    layout = "{text, spans: {KEY: [{start, end, label}]}}"
    return read_each(source, partial(_parse, key=key), layout, [], _OWN_KEYS)


def _groups(fields: Fields) -> Fields:
    groups = fields["spans"] if isinstance(fields.get("spans"), dict) else {}
    return groups | ({"ents": fields["ents"]} if "ents" in fields else {})


def _parse(source: Source, place: str, fields: Fields, key: str) -> Iterator[Record]:
    text, groups = get(fields, "text", kind=str), _groups(fields)
    if not (key in groups or source.options.empty == "keep" or source.wants_every_text):
        source.lose(place, f"texts that have no {quote(key)}, and so count as unannotated")
        return
    if groups.get(parts_key(key)) and not source.wants_every_text:
        raise source.error(
            place,
            f"it has parts under {quote(parts_key(key))}, and Doc.to_json does not keep the ids "
            "that say whose they are. Save the Docs in a DocBin.",
        )
    entities = list(map(as_mention, get_list(groups, key)))
    count_attributes(source, place, get_list(groups, key))
    for name in groups.keys() - {key}:
        if others := {x[:3] for x in map(as_mention, get_list(groups, name))} - {
            x[:3] for x in entities
        }:
            source.lose(place, f"spans under {quote(name)}, and not {quote(key)}", len(others))
    tokens = get_list(fields, "tokens")
    words = [text[get_offset(token, "start") : get_offset(token, "end")] for token in tokens]
    sentences = [get_offset(sentence, "start") for sentence in get_list(fields, "sents")]
    yield Record(
        place=place, text=text, words=words or None, entities=entities, sentences=sentences or None
    )
