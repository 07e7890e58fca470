"""Hugging Face datasets as JSON: `tokens`, and `ner_tags` as names or as numbers."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

from ..json_records import FieldError, Fields, any_record, get, get_words, read_each
from ..log import quote
from ..records import Record
from ..source import Source
from ..spreadsheets import PARQUET, parquet_info
from ..tags import TagReader, is_tag

_WORDS = ("tokens", "words")
_TAGS = ("ner_tags", "tags", "labels", "ner")
_INNER = "nested_ner_tags"
_NAME_FILES = ("labels.txt", "label.json", "dataset_info.json", "dataset_infos.json")


def recognise(source: Source) -> bool:
    def has_tags(fields: Fields) -> bool:
        tags = next((fields[key] for key in _TAGS if key in fields), None)
        is_flat = isinstance(tags, list) and all(isinstance(tag, str | int) for tag in tags)
        return bool(fields.keys() & _WORDS and is_flat and tags)

    return any_record(source, has_tags)


def read(source: Source) -> Iterator[Record]:
    reader, names = TagReader(source), cache(partial(_tag_names, source))

    def parse(source: Source, place: str, fields: Fields) -> Iterator[Record]:
        words, entities = get_words(fields, *_WORDS), []
        outer = next((key for key in _TAGS if key in fields), _TAGS[0])
        for key in [outer, *({_INNER} & fields.keys())]:
            tags = get(fields, key, kind=list)
            if len(tags) != len(words):
                raise FieldError(f"it has {len(words)} tokens, but {len(tags)} in '{key}'")
            named = (tag if isinstance(tag, str) else _name(tag, names(key)) for tag in tags)
            entities += reader.entities((place, tag.strip()) for tag in named)
        yield Record(place=place, words=words, entities=entities)

    yield from read_each(source, parse, "{tokens, ner_tags}", _TAGS, [*_WORDS, _INNER])
    reader.finish()


def _name(number: Any, names: list[str]) -> str:
    if type(number) is not int or not 0 <= number < len(names):
        raise FieldError(f"the tag {quote(number)} is not the number of one of {len(names)} names")
    return names[number]


def _tag_names(source: Source, key: str) -> list[str]:
    """Find what the numbers stand for, in a file beside the data."""
    if source.data.startswith(PARQUET) and (names := _find_names(parquet_info(source.data), key)):
        return names
    for file in filter(None, map(source.beside, _NAME_FILES)):
        if file.suffix == ".txt":
            lines = [(place, line.strip()) for place, line in file.claim().lines() if line.strip()]
            for place, line in lines:
                if not is_tag(line) or line.split()[-1].isdecimal():
                    raise file.error(place, f"{quote(line)} is not a tag. Give just a tag a line.")
            return [line for _, line in lines]
        values = [value for _, value in file.claim().json]
        if values and all(isinstance(value, str) for value in values):
            return values
        if len(values) == 1 and (names := _find_names(values[0], key)):
            return names
    raise source.error(
        "",
        f"'{key}' holds numbers, and no file names them. Put labels.txt beside it, with one tag "
        f"a line in the order of dataset.features['{key}'].feature.names.",
    )


def _find_names(info: Any, key: str) -> list[str] | None:
    match info:
        case {"features": dict(features)}:
            match features.get(key):
                case {"feature": {"names": list(names)}} | [{"names": list(names)}]:
                    return list(map(str, names))
        case dict() if all(type(number) is int for number in info.values()):
            if sorted(info.values()) == list(range(len(info))):
                return sorted(info, key=info.__getitem__)
        case dict() if len(info) == 1:  # dataset_infos.json has an entry for each configuration
            return _find_names(next(iter(info.values())), key)
    return None
