"""A column file as rows of cells, whatever separates them."""

import csv
import re
from functools import partial
from typing import NamedTuple

from ...io.cells import Split, best_split, trimmed
from ...source import Source
from .tags import BLANKS, is_tag, labels_in

_BLANKS = re.compile(r"[ \t]+")  # and no other whitespace, which may be part of a token
_SETTING = re.compile(r"#+ *[\w.]+( [\w.]+)? *[=:]|#(begin|end) ")
_HEADING = re.compile(r"tok|word|form|text|tag|label|ner|entit|sent|iob|bio", re.IGNORECASE)
_IDENTIFIER = re.compile(r" \S*(\d{3}|\w[_:]\S|\d\.\d)")  # a link or a score, and no label
_COMMENT = re.compile(r"#+(\s|$)")


class Row(NamedTuple):
    """A blank line has no cells."""

    place: str
    cells: list[str]


def choose_split(source: Source) -> tuple[Split, float]:
    """Give the way to split that finds a tag in most lines, and the share of tagged words."""
    lines = _filled_sample(source)
    best = best_split(likely_splits(source), lines, _has_tag)
    rows = [cells for cells in map(best, lines) if any(map(is_wordy, cells))]
    n_tagged = sum(map(_has_tag, rows))
    n_outside = sum(
        len(cells) > 1 and cells[-1] in BLANKS and not _has_tag(cells) for cells in rows
    )
    return best, (n_tagged and n_tagged + n_outside) / max(len(lines), 1)


def likely_splits(source: Source) -> list[Split]:
    """List the ways to split, in the order that settles a tie."""
    splits, last = list(_SPLITS), _filled_sample(source)[-3:]
    quotes = source.options.quotes
    if quotes == "text":
        splits[1:] = [partial(_split_bare, mark) for mark in ",;"]
    # Four quotes are a spreadsheet's form of one.
    if quotes == "table" or (not quotes and ('""""\t' in source.text or '\t""""' in source.text)):
        splits.reverse()
    elif all(re.search(r"\S[,;] ", line) and "\t" not in line for line in last):
        splits.append(splits.pop(0))
    return splits


def _filled_sample(source: Source) -> list[str]:
    return [line for line in source.sample if not _is_comment(line) and line.strip(",; \t")]


def is_wordy(cell: str) -> bool:
    return not (is_tag(cell) or cell.isdecimal() or cell in BLANKS)


def read_rows(source: Source) -> tuple[list[str], list[Row]]:
    """Give the header's cells, if there is one, and the rows below it, without comments."""
    split, _ = choose_split(source)
    lines, in_sentence = [], False
    for place, line in source.lines():
        if _is_comment(line) and (not in_sentence or _SETTING.match(line)):
            source.note(place, "comment lines, which were skipped")
        else:
            lines.append((place, line))
            in_sentence = _has_tag(split(line)) and not is_marker([line])
    below = source.skip_title(lines, _find_start([line for _, line in lines], split))
    above = [line for _, line in lines[: len(lines) - len(below)] if line.strip()]
    rows = [Row(place, split(line)) for place, line in below]
    if split is _split_plain and not _are_even(rows):
        # Tabs were used to line the columns up, or are mixed with spaces.
        by_blanks = [Row(place, _split_blanks(line)) for place, line in below]
        rows = by_blanks if _are_even(by_blanks) else rows
    if split is _split_plain and not any("\t" in line.strip() for _, line in below):
        rows = _join_labels(rows)
    return split(above[-1]) if above else [], rows


def _join_labels(rows: list[Row]) -> list[Row]:
    """Where spaces separate the cells, give a label of several words its one cell.

    Such words follow the last tag, in a file whose other rows end with theirs.
    """
    ends = {}
    for i, (_, cells) in enumerate(rows):
        if cells and not is_tag(cells[-1]) and not is_marker(cells):
            last = max((j for j in range(1, len(cells)) if is_tag(cells[j])), default=0)
            if last and (not any(labels_in(cells[last])) or cells[0] in cells[last + 1 :]):
                return rows
            if last and cells[-1] not in BLANKS:
                ends[i] = last
    labels = {" ".join(rows[i].cells[last:])[2:] for i, last in ends.items()}
    widths = {last + 1 for last in ends.values()}
    is_shown = any(len(c) in widths and c[-1] == "O" for _, c in rows)
    is_shown |= all(rows[i].cells[1:3] == ["-X-", "_"] for i in ends)
    if len(widths) != 1 or not is_shown or any(map(_IDENTIFIER.search, labels)):
        return rows
    return [
        Row(place, [*cells[: ends[i]], " ".join(cells[ends[i] :])]) if i in ends else rows[i]
        for i, (place, cells) in enumerate(rows)
    ]


def _find_start(lines: list[str], split: Split) -> int:
    """Find the first line of data. One that is laid out like it, and is no header, counts too."""
    starts = (i for i, line in enumerate(lines) if _has_tag(split(line)) or is_marker([line]))
    first = next(starts, 0)
    width = len(split(lines[first])) if lines else 0
    for i, line in enumerate(lines[:first]):
        cells = split(line)
        is_mistyped = "\t" in line and not any(map(_HEADING.search, cells))
        if len(cells) == width > 1 and (cells[-1] in BLANKS or is_mistyped):
            return i
    return first


def is_marker(cells: list[str]) -> bool:
    return bool(cells) and cells[0].lstrip()[:10].upper() == "-DOCSTART-"


def _is_comment(line: str) -> bool:
    """A hashtag or a lone # is a token where a tag follows it."""
    if not line.startswith("#"):
        return False
    cells = _split_plain(line)
    if _SETTING.match(line):
        return _COMMENT.match(line) is not None or not any(map(is_tag, cells))
    tags = cells if "\t" in line or cells[-1] in BLANKS else cells[-1:]
    return _COMMENT.match(line) is not None and not any(map(is_tag, tags))


def _has_tag(cells: list[str]) -> bool:
    return len(cells) > 1 and any(map(is_tag, cells))


def _are_even(rows: list[Row]) -> bool:
    rows = [row for row in rows if row.cells and not is_marker(row.cells)]
    hide_tags = all(" " in cells[0] and is_tag(cells[0].rpartition(" ")[2]) for _, cells in rows)
    return len({len(row.cells) for row in rows}) == 1 and not hide_tags


def _split_plain(line: str) -> list[str]:
    if "\t" not in line.strip(" \t") and not line.startswith("\t"):
        return _split_blanks(line)
    return trimmed(line.split("\t"))


def _split_blanks(line: str) -> list[str]:
    return _BLANKS.split(line.strip(" \t")) if line.strip() else []


def _split_bare(mark: str, line: str) -> list[str]:
    if line.startswith(2 * mark) and line.strip(mark + " "):
        return [mark, *trimmed(line[2:].split(mark))]
    return trimmed(line.split(mark))


def _split_quoted(mark: str, line: str) -> list[str]:
    if mark != "\t" and line.startswith(2 * mark) and line.strip(mark + " "):
        line = f'"{mark}"{line[1:]}'  # the separator as a token, typed without quotes
    try:
        return trimmed(next(csv.reader([line], delimiter=mark, skipinitialspace=True), []))
    except csv.Error:  # a cell too long for the csv module, and so not a token
        return [line]


_SPLITS: list[Split] = [_split_plain, *(partial(_split_quoted, mark) for mark in "\t,;")]
