"""Term lists: spaCy's patterns as JSONL, or a table of terms and their labels."""

import csv
import re
from pathlib import Path
from typing import Any, NamedTuple

from .log import quote
from .source import Source

_TERM_HEADINGS = ("term", "pattern", "phrase", "name", "text", "word", "entity")
_LABEL_HEADINGS = ("label", "type", "category", "class", "tag")
_MAX_LINE = 100_000  # characters

Rows = list[tuple[str, list[str]]]


class Term(NamedTuple):
    """is_exact: Whether it matches in its own letter case alone, as spaCy's patterns do."""

    pattern: str | list[dict[str, Any]]
    label: str
    place: str
    is_exact: bool = False


def read_terms(path: Path) -> list[Term]:
    source = Source(path)
    terms = [_pattern(source, *record) for record in source.json] or _table(source)
    if not terms:
        raise source.error("", "it has no term. Give a term and its label on each line.")
    return terms


def _pattern(source: Source, place: str, record: Any) -> Term:
    fields = {str(k).lower(): v for k, v in record.items()} if isinstance(record, dict) else {}
    pattern, label = fields.get("pattern"), fields.get("label")
    if not (pattern and isinstance(pattern, str | list) and label and isinstance(label, str)):
        raise source.error(
            place, 'this is no pattern. Give one such as {"label": "LOC", "pattern": "Oslo"}.'
        )
    return Term(pattern, label, place, is_exact=True)


def _table(source: Source) -> list[Term]:
    splits = (_rows(source, mark) for mark in "\t;,|")
    rows = max(splits, key=lambda rows: sum(sum(map(bool, cells)) > 1 for _, cells in rows))
    first = next((i for i, (_, cells) in enumerate(rows[:6]) if sum(map(bool, cells)) > 1), 0)
    headed = ((i, _headed(cells)) for i, (_, cells) in enumerate(rows[:6]))
    header, columns = next(((i, found) for i, found in headed if found), (first - 1, None))
    rows = rows[header + 1 :]  # what precedes is a title
    term, label = columns or _guess_columns(source, rows)
    for place, cells in rows:
        if len(cells) <= max(term, label) or not (cells[term] and cells[label]):
            raise source.error(
                place,
                f"{quote(' '.join(cells))} is not a term and its label. Give both, with a tab, "
                "comma or semicolon between.",
            )
    return [Term(cells[term], cells[label], place) for place, cells in rows]


def _rows(source: Source, mark: str) -> Rows:
    rows = []
    for place, line in source.lines():
        if len(line) > _MAX_LINE:
            raise source.error(
                place, f"it has over {_MAX_LINE:,} characters. Give one term on each line."
            )
        reader = csv.reader([line], delimiter=mark, skipinitialspace=True)
        cells = [cell.strip() for cell in next(reader, [])]
        while cells and not cells[-1]:
            cells.pop()
        if cells and line.strip(",; \t"):
            rows.append((place, cells))
    return rows


def _headed(cells: list[str]) -> tuple[int, int] | None:
    names = [re.sub("(?<!s)s$", "", cell.casefold()) for cell in cells]
    term, label = (
        next((names.index(x) for x in headings if x in names), None)
        for headings in (_TERM_HEADINGS, _LABEL_HEADINGS)
    )
    return None if term is None or label is None else (term, label)


def _guess_columns(source: Source, rows: Rows) -> tuple[int, int]:
    """Without a header, the labels are the column with fewer values, or else the second."""
    for place, cells in rows:
        if len(cells) > 2:
            raise source.error(
                place,
                f"it has {len(cells)} columns. Head two of them `term` and `label`, or put quotes "
                "round a term that holds the separator.",
            )
    first, second = ({cells[i] for _, cells in rows if len(cells) == 2} for i in (0, 1))
    return (1, 0) if len(first) < len(second) else (0, 1)
