"""The JSON of OneIE and of other preprocessed copies of ACE, whose offsets count tokens."""

from collections.abc import Iterator

from ..records import Mention, Record
from ..source import Source
from .common.json_records import (
    Fields,
    any_record,
    get,
    get_list,
    get_offset,
    get_repeated,
    get_words,
    read_each,
)

_KEYS = ("entity_mentions", "golden-entity-mentions")


def recognise(source: Source) -> bool:
    return any_record(source, lambda fields: fields.keys() & _KEYS)


def read(source: Source) -> Iterator[Record]:
    layout = "{tokens, entity_mentions: [{start, end, entity_type, text}]}"
    return read_each(source, _parse, layout, _KEYS, ["tokens", "words"])


def _parse(source: Source, place: str, fields: Fields) -> Iterator[Record]:
    get(fields, *_KEYS)
    entities = [
        Mention(
            get_offset(entity, "start"),
            get_offset(entity, "end"),
            get(entity, "entity_type", "entity-type", "type"),
            get_repeated(entity, "text"),
        )
        for entity in get_list(fields, *_KEYS)
    ]
    yield Record(place=place, words=get_words(fields, "tokens", "words"), entities=entities)
