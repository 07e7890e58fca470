"""spaCy's `[text, {entities}]` pairs, alone or under NER Annotator's `annotations`."""

from collections.abc import Iterator
from typing import Any

from ..json_records import FieldError, as_mention, get_list
from ..json_values import is_pair
from ..log import quote
from ..records import Record
from ..source import Source

_LAYOUT = "[text, {entities: [[start, end, label]]}]"


def recognise(source: Source) -> bool:
    return any(is_pair(value) for _, value in _items(source))


def read(source: Source) -> Iterator[Record]:
    for place, pair in _items(source):
        try:
            if pair is None:
                source.lose(place, "tasks that were skipped or never annotated")
            elif not is_pair(pair):
                raise FieldError(f"{quote(pair)} is not a text with its annotations")
            else:
                entities = list(map(as_mention, _spans(source, place, pair[1])))
                yield Record(place=place, text=pair[0], entities=entities)
        except FieldError as error:
            raise source.error(place, f"{error}. Correct it to the form {_LAYOUT}.") from error


def _items(source: Source) -> Iterator[tuple[str, Any]]:
    for place, value in source.json:
        items = value.get("annotations") if isinstance(value, dict) else None
        if isinstance(items, list) and any(map(is_pair, items)):
            yield from ((f"record {i}", item) for i, item in enumerate(items, 1))
        else:
            yield place, value


def _spans(source: Source, place: str, annotations: dict[str, Any]) -> list[Any]:
    groups = annotations.get("spans")
    groups = {
        "entities": annotations.get("entities"),
        **(groups if isinstance(groups, dict) else {}),
    }
    key = source.spans_key if source.spans_key in groups else "entities"
    for name in groups.keys() - {key}:
        if groups[name]:
            source.lose(place, f"spans under {quote(name)}, which --spans-key can select")
    return get_list(groups, key)
