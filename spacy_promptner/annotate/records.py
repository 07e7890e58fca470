"""One record: its fields and text, or the reason why it cannot be annotated."""

import re
from collections.abc import Iterable
from typing import Any

from ..data.gold.limits import tokenizer_problem
from ..data.io.json_values import DECODER, RepeatedKeyError
from ..data.log import quote
from .settings import Settings

_NOT_UTF8 = re.compile("[\ud800-\udfff\0]")


class RejectedError(ValueError):
    pass


def parse(line: str | None, settings: Settings) -> dict[str, Any]:
    if line is None:
        raise RejectedError(
            f"It is far over the limit of {settings.max_characters:,} characters. Split it, or "
            "raise --max-characters."
        )
    if _NOT_UTF8.search(line):
        raise RejectedError("It is not UTF-8. Save the file as UTF-8.")
    try:
        fields = DECODER.decode(line)
    except RepeatedKeyError as error:
        raise RejectedError(f"It has {error}") from error
    except (ValueError, RecursionError) as error:
        raise RejectedError(f"It is not JSON ({error}). Give one object on each line.") from error
    if not isinstance(fields, dict):
        raise RejectedError(
            "It is no JSON object, or is a row with more cells than its table's header. Give "
            '{"text": "..."} on each line of JSON, and quote a cell that holds the separator.'
        )
    return fields


def text_field(names: Iterable[str], settings: Settings) -> str:
    """Find the text's field, whatever its letter case."""
    names, wanted = list(names), settings.text_field
    if settings.spans_field and settings.spans_field in names:
        raise RejectedError(
            f"It has a field '{settings.spans_field}' already. Name another for the result "
            "with --spans-field."
        )
    alike = [name for name in names if name.casefold() == wanted.casefold()]
    if wanted not in alike and len(alike) != 1:
        raise RejectedError(
            f"It has no field '{wanted}', only {', '.join(map(quote, names[:10])) or 'braces'}. "
            "Name the text's with --text-field."
        )
    return wanted if wanted in alike else alike[0]


def check_text(text: object, settings: Settings) -> str:
    if not isinstance(text, str):
        raise RejectedError(f"Its text is {quote(text)}. Give a string.")
    if len(text) > settings.max_characters:
        raise RejectedError(
            f"It has {len(text):,} characters, and the limit is {settings.max_characters:,}. "
            "Split it, or raise --max-characters."
        )
    if found := _NOT_UTF8.search(text):
        raise RejectedError(
            f"Its text has {found[0]!r} at character {found.start():,}, which is no character. "
            "Remove it, or save the file as UTF-8."
        )
    if problem := tokenizer_problem(text):
        raise RejectedError(f"It has {problem}")
    return text
