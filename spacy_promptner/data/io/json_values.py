"""The records of a JSON array or of JSON lines, each with its place."""

import json
import re
from typing import Any

from ..log import quote
from .json_stream import Scanner

_SUFFIXES = (".json", ".jsonl", ".jsonlines", ".ndjson")
_OPENS = re.compile(r"""^[\[ \t]*\{\s*["'][^"'\n]*["']\s*:""", re.MULTILINE)
_OPENS_PAIR = re.compile(r'(?:[^\[]{0,999}\n)?[ \t]*+(?:\[\s*+)++"(?:[^"\\]|\\.)*+"\s*,\s*\{')


class RepeatedKeyError(ValueError):
    """Its message follows the words "It has"."""


def _as_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    for key, value in pairs if len(fields) < len(pairs) else ():
        if value is not fields[key] and value != fields[key]:
            raise RepeatedKeyError(f"two values under the key {quote(key)}. Rename or remove one.")
    return fields


DECODER = json.JSONDecoder(object_pairs_hook=_as_object)
"""Python's own keeps the last value of a repeated key, and says nothing."""


def is_json(text: str, suffix: str) -> bool:
    return suffix in _SUFFIXES or bool(_OPENS.search(text[:1000]) or _OPENS_PAIR.match(text))


def is_pair(value: Any) -> bool:
    """Whether it is a text and its annotations, as spaCy's examples are written."""
    return isinstance(value, list) and list(map(type, value)) == [str, dict]


def parse_values(text: str, suffix: str) -> list[tuple[str, Any]]:
    """Read values that follow one another, and open those that are arrays of records.

    RAISES (ValueError): With two arguments, the place and the problem.
    """
    if not is_json(text, suffix):
        return []
    values = []
    scanner, start, line = Scanner(text), 0, 1
    while scanner.peek():
        line += text.count("\n", start, scanner.start)
        start = scanner.start
        try:
            value, _ = scanner.take(DECODER)
        except RepeatedKeyError as error:
            raise ValueError(f"line {line}", f"the JSON that starts here has {error}") from error
        except json.JSONDecodeError as error:
            raise ValueError(
                f"line {error.lineno}",
                f"this is not JSON ({error.msg}: column {error.colno}). Correct the line, or "
                "remove it if it is a title. If the file is cut short, export it again.",
            ) from error
        except (RecursionError, ValueError) as error:
            raise ValueError(
                f"line {line}",
                "the JSON nests hundreds of levels deep or has a number of thousands of digits, "
                "which is over the limit. Remove that value.",
            ) from error
        values.append((f"line {line}", value))
    records: list[tuple[str, Any]] = []
    for place, value in values:
        if isinstance(value, dict) and len(values) == 1 and isinstance(value.get("data"), list):
            value = value["data"]
        if isinstance(value, list) and not is_pair(value):
            prefix = f"{place}, " if len(values) > 1 else ""
            records += [(f"{prefix}record {i}", item) for i, item in enumerate(value, 1)]
        else:
            records.append((place, value))
    return records


class FieldError(Exception):
    """A record's content is wrong. The message says how, and the caller adds where."""


def as_offset(value: Any) -> int:
    """Take 3, and the 3.0 or "3" that a pass through a table makes of it."""
    digits = str(value).removesuffix(".0")
    if not (digits.isdecimal() and len(digits) < 20):
        raise FieldError(f"the offset {quote(value)} is not a whole number from 0 up")
    return int(digits)


def as_span(value: Any) -> dict[str, Any]:
    """Give `[start, end, label]` and `{span: [start, end]}` the keys `start` and `end`."""
    match value:
        case [start, end, label]:
            return {"start": start, "end": end, "label": label}
        case {"span": [start, end]}:
            return {"start": start, "end": end, **value}
        case dict():
            return value
    raise FieldError(f"{quote(value)} is not a span")
