"""Column files whose last column has labels with no prefix. A run of one label is one entity."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from ..records import Record
from ..source import Source
from ..table import HEADING, SPLITS, Split
from ..tags import BLANKS, is_tag, labels_in
from . import columns

_OUTSIDE = re.compile(r"o|0|other|none|out|outside", re.IGNORECASE)


def recognise(source: Source) -> bool:
    split = _choose_split(source)
    if source.json or 10 * _count_outside(source, split) < len(source.sample):
        return False
    if any(labels_in(cells[-1]) for cells in map(split, source.sample) if len(cells) > 1):
        return False
    rows = [cells for line in source.text.split("\n") if len(cells := split(line)) > 1]
    labels = [cells[-1] for cells in rows if not _is_outside(cells[-1]) and cells[0][:1] != "#"]
    n_tagged = sum(any(map(labels_in, cells)) for cells in rows)
    n_words = sum(any(map(str.isalpha, label)) and not HEADING.search(label) for label in labels)
    return 5 * n_tagged < n_words and not any(map(labels_in, labels)) and _is_even(rows)


def read(source: Source) -> Iterator[Record]:
    """Write the labels as tags, line for line, and read that as any column file."""
    split, lines = _choose_split(source), source.text.split("\n")
    rows = list(map(split, lines))
    first = next((i for i, x in enumerate(rows) if len(x) > 1 and _is_outside(x[-1])), 0)
    known = {cells[-1] for cells in rows[first:] if cells}
    for i, cells in enumerate(rows):
        label, fits = cells[-1] if len(cells) > 1 else "", len(cells) == len(rows[first])
        if i >= first:
            is_data = fits or not lines[i].startswith("#")
        else:  # where a title or a header may be
            is_data = fits and (label in known or (label.isupper() and not HEADING.search(label)))
        if is_data and label:
            cells[-1] = "O" if _is_outside(label) else f"I-{label}"
        if is_data or (fits and any(map(HEADING.search, cells))):
            lines[i] = "\t".join(cells)
    source.note(
        "", "files whose labels have no prefix, so that neighbours with one label are joined"
    )
    tagged = replace(source)
    tagged.text = "\n".join(lines)
    return columns.read(tagged)


def _is_outside(cell: str) -> bool:
    return cell in BLANKS or bool(_OUTSIDE.fullmatch(cell))


def _is_even(rows: list[list[str]]) -> bool:
    """Whether the rows have one width, and few labels, as prose and numbers do not."""
    ((_, most),) = Counter(map(len, rows)).most_common(1)
    labels = {cells[-1] for cells in rows if not is_tag(cells[-1])}
    return 4 * most >= 3 * len(rows) and len(labels) < 10 + len(rows) / 10


def _choose_split(source: Source) -> Split:
    return max(SPLITS, key=lambda split: _count_outside(source, split))


def _count_outside(source: Source, split: Split) -> int:
    rows = map(split, source.sample)
    return sum(len(cells) > 1 and bool(_OUTSIDE.fullmatch(cells[-1])) for cells in rows)
