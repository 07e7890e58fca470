"""Hugging Face datasets as JSON: `tokens`, and a list of tags as names or as numbers."""

import re
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

from ..io.json_values import FieldError
from ..io.parquet_files import PARQUET, parquet_info
from ..log import quote
from ..records import Record
from ..source import Source
from .common.json_records import Fields, any_record, get, get_words, has_own_spans, read_each
from .common.tags import TagReader, is_tag

_WORDS = ("tokens", "words")
_TAGS = ("ner_tags", "tags", "labels", "ner")
_INNER = "nested_ner_tags"
_OF_ENTITIES = re.compile(r"(?<![a-z])(ner|ne|bio|iob|entit|tag|label)", re.IGNORECASE)
_GRAMMAR = re.compile(r"(?<![a-z])([ux]?pos|chunks?|dep(rel)?s?)(?![a-z])", re.IGNORECASE)
_NAME_FILES = ("labels.txt", "label.json", "dataset_info.json", "dataset_infos.json")


def recognise(source: Source) -> bool:
    def has_tags(fields: Fields) -> bool:
        tags = next((fields[key] for key in _TAGS if key in fields), None)
        is_flat = isinstance(tags, list) and all(isinstance(tag, str | int) for tag in tags)
        return bool(fields.keys() & _WORDS and is_flat and tags)

    return any_record(source, has_tags) or (has_own_spans(source) and bool(_other_keys(source)))


def _other_keys(source: Source) -> list[str]:
    """Find the lists with an entity tag for each token. Numbers need a key that speaks for them."""
    records = [x for _, x in source.json if isinstance(x, dict)]
    keys: dict[str, bool] = {}
    for fields in records:
        words = next((fields[key] for key in _WORDS if key in fields), None)
        for key, tags in fields.items() if isinstance(words, list) else ():
            if isinstance(tags, list) and len(tags) == len(words or ()) > 0 and keys.get(key, True):
                keys[key] = key not in _WORDS and all(_could_be_tag(key, tag) for tag in tags)
    return [key for key, fits in keys.items() if fits and not _GRAMMAR.search(key)]


def _could_be_tag(key: str, tag: Any) -> bool:
    if isinstance(tag, str):
        return is_tag(tag.strip())
    return type(tag) is int and _OF_ENTITIES.search(key) is not None


def read(source: Source) -> Iterator[Record]:
    reader, names = TagReader(source), cache(partial(_tag_names, source))
    outer = [key for key in _TAGS if any_record(source, partial(_has_list, key))]
    if not outer and len(outer := _other_keys(source)) > 1:
        raise source.error(
            "", f"it has tags under {outer}. Choose one, as in --fields tags={outer[0]}."
        )
    keys = outer or list(_TAGS)
    is_shared = not any_record(source, lambda fields: keys[0] not in fields)

    def parse(source: Source, place: str, fields: Fields) -> Iterator[Record]:
        words, entities = get_words(fields, *_WORDS), []
        outer = next((key for key in keys if key in fields), keys[0])
        for key in dict.fromkeys([outer, *({_INNER} & fields.keys())]):
            tags = get(fields, key, kind=list)
            if len(tags) != len(words):
                raise FieldError(f"it has {len(words)} tokens, but {len(tags)} in '{key}'")
            named = (tag if isinstance(tag, str) else _name(tag, names(key)) for tag in tags)
            entities += reader.entities((place, tag.strip()) for tag in named)
        yield Record(place=place, words=words, entities=entities)

    yield from read_each(
        source, parse, "{tokens, ner_tags}", keys[:1] if is_shared else keys, [*_WORDS, _INNER]
    )
    reader.finish()


def _has_list(key: str, fields: Fields) -> bool:
    return isinstance(fields.get(key), list)


def _name(number: Any, names: list[str]) -> str:
    if type(number) is not int or not 0 <= number < len(names):
        raise FieldError(f"the tag {quote(number)} is not the number of one of {len(names)} names")
    return names[number]


def _tag_names(source: Source, key: str) -> list[str]:
    """Find what the numbers stand for, in a file beside the data."""
    if key == _TAGS[0]:
        key = source.options.field_names.get("tags", key)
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
