"""Term lists: spaCy's patterns as JSONL, or a table of terms and their labels."""

import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from .corpus import warn_of
from .io.cells import Separator, best_split, trimmed
from .log import quote
from .source import Source

_TERM_HEADINGS = ("term", "pattern", "phrase", "keyword", "name", "text", "word", "entity")
_LABEL_HEADINGS = ("label", "type", "category", "class", "tag", "entity")
_NOT_TOKENISED = {"POS", "TAG", "MORPH", "LEMMA", "DEP", "ENT_TYPE"}
_MARKS = "\t;,|"
_HEADER = "Head two columns `term` and `label`."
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
    if source.suffix in (".xlsx", ".xls", ".ods"):
        raise source.error("", "it is a spreadsheet. Save the sheet with the terms as CSV.")
    terms = [_pattern(source, *record) for record in source.json] or _table(source)
    if not terms:
        raise source.error("", "it has no term. Give a term and its label on each line.")
    warn_of(source.log)
    return terms


def _pattern(source: Source, place: str, record: Any) -> Term:
    fields = {str(k).lower(): v for k, v in record.items()} if isinstance(record, dict) else {}
    pattern, label = fields.get("pattern"), fields.get("label")
    if not (pattern and isinstance(pattern, str | list) and label and isinstance(label, str)):
        raise source.error(
            place, 'this is no pattern. Give one such as {"label": "LOC", "pattern": "Oslo"}.'
        )
    keys = {str(key).upper() for token in pattern if isinstance(token, dict) for key in token}
    if needed := sorted(keys & _NOT_TOKENISED):
        raise source.error(
            place,
            f"the pattern needs {needed[0]}, and a term list's text is only tokenised. Put it in "
            "a pipeline with a ruler, and make that the teacher.",
        )
    return Term(pattern, label, place, is_exact=True)


def _table(source: Source) -> list[Term]:
    rows = _rows(source)
    headed = ((i, _headed(cells)) for i, (_, cells) in enumerate(rows[:6]))
    start, columns = next(((i, found) for i, found in headed if found), (0, None))
    if columns is None:
        start = _title_length(rows)
    for place, cells in rows[:start]:
        source.lose(f"{place}: {quote(' '.join(cells))}", "lines above the data, taken for a title")
    width, rows = (len(rows[start][1]), rows[start + 1 :]) if columns else (2, rows[start:])
    for place, cells in (row for row in rows if len(row[1]) > width):
        raise source.error(
            place,
            f"it has {len(cells)} columns, and not {width}. Put quotes round a term that holds "
            "the separator, or give each column a heading, two of them `term` and `label`.",
        )
    term, label = columns or _guess_columns(source, rows)
    for place, cells in rows:
        if len(cells) <= max(term, label) or not (cells[term] and cells[label]):
            raise source.error(
                place,
                f"{quote(' '.join(cells))} is not a term and its label. Give both, with the same "
                "tab, comma or semicolon between as on the other lines.",
            )
    return [Term(" ".join(cells[term].split()), cells[label], place) for place, cells in rows]


def _title_length(rows: Rows) -> int:
    """Without a header, only a first line with no separator in its text can be a title."""
    return int(len(rows) > 2 and len(rows[0][1]) == 1 and set(rows[0][1][0]).isdisjoint(_MARKS))


def _rows(source: Source) -> Rows:
    rows, lines = [], source.lines()
    sample = [line[:_MAX_LINE] for _, line in lines]
    split = best_split(map(Separator, _MARKS), sample, lambda cells: sum(map(bool, cells)) > 1)
    for place, line in lines:
        if len(line) > _MAX_LINE:
            raise source.error(
                place, f"it has over {_MAX_LINE:,} characters. Give one term on each line."
            )
        cells = trimmed(split(line))
        if cells and line.strip(",; \t"):
            rows.append((place, cells))
    return rows


def _headed(cells: list[str]) -> tuple[int, int] | None:
    """Know a heading by its last word, as in `Entity types`."""
    names = [re.sub(r".*[\s_-]|(?<!s)s$", "", cell.casefold()) for cell in cells]
    terms, labels = (
        [names.index(x) for x in headings if x in names]
        for headings in (_TERM_HEADINGS, _LABEL_HEADINGS)
    )
    return next(((term, label) for label in labels for term in terms if term != label), None)


def _guess_columns(source: Source, rows: Rows) -> tuple[int, int]:
    """Without a header, the labels are the column with fewer values, or else the second."""
    pairs = [(place, cells) for place, cells in rows if len(cells) == 2]
    counts = [Counter(cells[i] for _, cells in pairs) for i in (0, 1)]
    label = int(len(counts[1]) <= len(counts[0]))
    singles = [place for place, cells in pairs if counts[label][cells[label]] == 1]
    if len(singles) > max(len(pairs) / 2, 5):
        raise source.error("", f"few of its rows share a label, so none is clear. {_HEADER}")
    if len(pairs) > 2 and singles == [pairs[0][0]]:
        raise source.error(singles[0], f"it may be a header, since its label is unique. {_HEADER}")
    return 1 - label, label
