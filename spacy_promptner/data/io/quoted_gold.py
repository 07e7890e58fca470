"""What the spans of an annotated table show of its quotes: a quote that is kept moves them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from .field_names import ROW_COLUMNS, SPAN_KEYS
from .json_values import FieldError, as_offset, as_span
from .spreadsheets import Row

BOTH_WAYS = (
    "the offsets of some rows count the quote that their text begins with, and those of others "
    "do not. Correct them, or add --quotes text to keep those quotes, or --quotes table."
)
_OUTVOTED = 10  # times as many rows, for the others to be slips


def quotes_by_spans(rows: Sequence[Row]) -> set[str]:
    """Give the readings, "table" or "text", under which some texts' spans fall on word edges.

    rows: Read with their quotes as text.
    """
    votes: Counter[str] = Counter()
    bare: Counter[bool] = Counter()
    for _, row in rows:
        text = max((str(row.get(key) or "") for key in ROW_COLUMNS["text"]), key=len)
        if not (spans := list(_bounds(row))):
            continue
        fits = _fit(text, spans)
        if not text.startswith('"'):
            bare[fits] += 1
        elif fits != _fit(text[1:].removesuffix('"').replace('""', '"'), spans):
            votes["text" if fits else "table"] += 1
    if bare[False] > bare[True]:  # the offsets count something else
        return set()
    return {name for name, n in votes.items() if n * _OUTVOTED > max(votes.values())}


def _bounds(row: dict[str, Any]) -> Iterator[tuple[int, int]]:
    lists = [row[key] for key in SPAN_KEYS if isinstance(row.get(key), list)]
    for item in [row, *(item for items in lists for item in items)]:
        with suppress(FieldError):
            span = as_span(item)
            start, end = (
                as_offset(next((span[key] for key in ROW_COLUMNS[edge] if key in span), None))
                for edge in ("start", "end")
            )
            yield start, end


def _fit(text: str, spans: Sequence[tuple[int, int]]) -> bool:
    def is_edge(i: int) -> bool:
        return i in (0, len(text)) or not text[i - 1 : i + 1].isalnum()

    return all(
        start < end <= len(text)
        and not (text[start].isspace() or text[end - 1].isspace())
        and is_edge(start)
        and is_edge(end)
        for start, end in spans
    )
