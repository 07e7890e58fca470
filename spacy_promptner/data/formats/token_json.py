"""JSON arrays of tokenised sentences, in the layouts of SpERT and W2NER."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ...entities import Annotated, Entity
from .files import read_text


def read_spert(path: Path) -> Iterator[Annotated]:
    """Read `{tokens, entities: [{start, end, type}]}` records, whose ends are exclusive."""

    def parse(record: Any) -> Annotated:
        entities = [Entity(e["start"], e["end"], e["type"]) for e in record["entities"]]
        return Annotated(record["tokens"], entities)

    return _read(path, parse, "{tokens, entities: [{start, end, type}]}")


def read_w2ner(path: Path) -> Iterator[Annotated]:
    """Read `{sentence, ner: [{index, type}]}` records, where `index` lists every token."""

    def parse(record: Any) -> Annotated:
        entities = []
        for mention in record["ner"]:
            index = mention["index"]
            if index != list(range(index[0], index[0] + len(index))):
                raise ValueError(f"the entity at {index} has a gap, which a span cannot hold")
            entities.append(Entity(index[0], index[-1] + 1, mention["type"]))
        return Annotated(record["sentence"], entities)

    return _read(path, parse, "{sentence, ner: [{index, type}]}")


def _read(path: Path, parse: Callable[[Any], Annotated], layout: str) -> Iterator[Annotated]:
    try:
        records = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{path} is not JSON: {error}. Give one array of {layout}.") from error
    if not isinstance(records, list):
        raise ValueError(f"{path} does not hold a JSON array. Give one array of {layout}.")
    for number, record in enumerate(records, 1):
        try:
            yield _checked(parse(record))
        except (KeyError, IndexError, TypeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
            raise ValueError(
                f"{path}, record {number}: {cause}. Correct it to the form {layout}."
            ) from error


def _checked(record: Annotated) -> Annotated:
    words, entities = record
    if not isinstance(words, list) or not all(isinstance(w, str) and w for w in words):
        raise ValueError("its tokens are not a list of non-empty strings")
    for start, end, label in entities:
        if not (type(start) is type(end) is int and 0 <= start < end <= len(words)):
            raise ValueError(f"{start!r} to {end!r} is not a span of its {len(words)} tokens")
        if not isinstance(label, str) or not label:
            raise ValueError(f"the type {label!r} is not a name")
    return record
