"""Column files whose labels have no prefix. A run of one label is one entity."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from ..io.cells import Split, best_split
from ..records import Record
from ..source import Source
from . import columns
from .common.table import likely_splits
from .common.tags import BLANKS, is_tag, labels_in

_OUTSIDE = re.compile(r"o|0|other|none|out|outside", re.IGNORECASE)
_HEADING = re.compile(r"(\w+[ _])?(tags?|labels?|ner|entity|class|type|category)", re.IGNORECASE)
_WORDS = re.compile(r"(word|token|form)s?", re.IGNORECASE)


def recognise(source: Source) -> bool:
    split = _choose_split(source)
    if source.json or 10 * sum(_is_outside(split(x)) for x in source.sample) < len(source.sample):
        return False
    if any(labels_in(cells[-1]) for cells in map(split, source.sample) if len(cells) > 1):
        return False
    rows = [cells for line in source.text.split("\n") if len(cells := split(line)) > 1]
    outside = _find_outside(rows)
    rows = [cells for i, cells in enumerate(rows) if i > 5 or not _is_header(cells, rows[i + 1 :])]
    labels = [cells[-1] for cells in rows if cells[-1] not in outside and cells[0][:1] != "#"]
    n_tagged = sum(any(any(labels_in(cell)) for cell in cells) for cells in rows)
    n_words = sum(any(map(str.isalpha, label)) for label in labels)
    has_tokens = any(any(map(str.isalpha, "".join(cells[:-1]))) for cells in rows[1:] or rows)
    is_plain = 5 * n_tagged < n_words and not any(map(labels_in, labels))
    return is_plain and has_tokens and _is_even(rows)


def read(source: Source) -> Iterator[Record]:
    """Write the labels as tags, line for line, and read that as any column file."""
    split, lines = _choose_split(source), source.text.split("\n")
    rows = list(map(split, lines))
    outside = _find_outside(rows)
    first = next((i for i, x in enumerate(rows) if len(x) > 1 and x[-1] in outside), 0)
    known = {cells[-1] for cells in rows[first:] if cells}
    for i, cells in enumerate(rows):
        label, fits = cells[-1] if len(cells) > 1 else "", len(cells) == len(rows[first])
        is_header = i < first and label not in known and bool(_HEADING.fullmatch(label))
        if i >= first:
            is_data = fits or not lines[i].startswith("#")
        else:  # where a title may be
            is_prose = " " in lines[i].strip() and "\t" not in lines[i] and not label.isupper()
            is_data = fits and not is_header and (label in known or not is_prose)
        if is_data and label:
            cells[-1] = "O" if label in outside else f"I-{label}"
        if is_data or (fits and is_header):
            lines[i] = "\t".join(cells)
    source.note(
        "", "files whose labels have no prefix, so that neighbours with one label are joined"
    )
    tagged = replace(source)
    tagged.text = "\n".join(lines)
    return columns.read(tagged)


def _find_outside(rows: list[list[str]]) -> set[str]:
    """Beside `O`, `OTHER` is a label."""
    labels = Counter(cells[-1] for cells in rows if len(cells) > 1)
    usual = next((x.lower() for x, _ in labels.most_common() if _OUTSIDE.fullmatch(x)), "o")
    usual = "o" if labels["O"] else usual
    return {*BLANKS, *(label for label in labels if label.lower() == usual)}


def _is_header(cells: list[str], below: list[list[str]]) -> bool:
    return bool(_HEADING.fullmatch(cells[-1])) and all(row[-1] != cells[-1] for row in below)


def _is_even(rows: list[list[str]]) -> bool:
    """Whether the rows have one width, and few labels, as prose and numbers do not."""
    ((_, most),) = Counter(map(len, rows)).most_common(1)
    labels = {cells[-1] for cells in rows if not is_tag(cells[-1])}
    return 4 * most >= 3 * len(rows) and len(labels) < 10 + len(rows) / 10


def _choose_split(source: Source) -> Split:
    splits = (_with_labels_last(source, split) for split in likely_splits(source))
    return best_split(splits, source.sample, _is_outside)


def _with_labels_last(source: Source, split: Split) -> Split:
    """The labels are in the last column, unless a header names another."""
    rows = list(map(split, source.sample))
    header = next((cells for cells in rows[:6] if any(map(_HEADING.fullmatch, cells))), [])
    named = [i for i, cell in enumerate(header) if _HEADING.fullmatch(cell)]
    if len(named) != 1 or named[0] == len(header) - 1 or not any(map(_WORDS.fullmatch, header)):
        return split
    (i,) = named

    def moved(line: str) -> list[str]:
        cells = split(line)
        filled = cells + [""] * (len(header) - len(cells))
        return [*filled[:i], *filled[i + 1 :], filled[i]] if len(cells) > max(i, 1) else cells

    return moved


def _is_outside(cells: list[str]) -> bool:
    return len(cells) > 1 and bool(_OUTSIDE.fullmatch(cells[-1]))
