"""Which column of a table holds the tokens, and which hold tags."""

from collections import Counter
from typing import NamedTuple

from .log import quote
from .records import MAX_NESTING
from .source import Source
from .table import Row, is_wordy
from .tags import BLANKS, is_tag, labels_in

_MAX_COLUMNS = MAX_NESTING + 20
_TOKEN_NAMES = {"token", "tokens", "word", "words", "form", "text"}
# The phrase chunks of CoNLL-2003, and of corpora modelled on it, are tagged as entities are.
_CHUNKS = {"ADJP", "ADVP", "CONJP", "INTJ", "LST", "NP", "PP", "PRT", "SBAR", "UCP", "VP"}
_CHUNKS |= {"NC", "PC", "VC", "AP", "QP", "RP"}


class Layout(NamedTuple):
    token: int
    tags: list[int]


def find_layout(source: Source, header: list[str], sentences: list[list[Row]]) -> Layout:
    rows = [row for sentence in sentences for row in sentence]
    widest = max(rows, key=lambda row: len(row.cells))
    if len(widest.cells) > _MAX_COLUMNS:
        raise source.error(
            widest.place,
            f"it has {len(widest.cells):,} columns, and the limit is {_MAX_COLUMNS}. Put one "
            "token on each line.",
        )
    columns = [
        Counter(row.cells[i] for row in rows if i < len(row.cells))
        for i in range(len(widest.cells))
    ]
    # A column that few rows reach is a deep level of nesting, or else a mistake to point out.
    full = [i for i, column in enumerate(columns) if column.total() > 0.75 * len(rows)]
    shares = [_tag_share(column) for column in columns]
    named = [i for i in full if i < len(header) and header[i].lower() in _TOKEN_NAMES]
    wordy = [i for i in full if shares[i] <= 0.5 and set(columns[i]) != {""}]
    unnumbered = [i for i in wordy if not _is_numbering(sentences, i)]
    token = (named or unnumbered or wordy or [min(full, key=shares.__getitem__)])[0]
    if not any(map(is_wordy, columns[token])) and len(rows) > 2:
        raise source.error("", "every column holds tags or numbers. Put the tokens beside them.")
    if 2 * sum(n for cell, n in columns[token].items() if cell.count(" ") > 1) > len(rows):
        raise source.error(rows[0].place, "a line holds several words. Put one on each line.")

    tags = [i for i in range(len(columns)) if i != token and (shares[i] > 0.3 or i not in full)]
    if any(any(labels_in(cell)) for i in tags for cell in columns[i]):
        tags = [i for i in tags if not _is_bare(columns[i])]
    tags = [i for i in tags if not _is_chunks(columns[i])] or tags
    if not tags:  # so that the error names a cell
        tags = [i for i in range(len(columns)) if i != token][-1:]
    for i, column in enumerate(columns):
        if i != token and i not in tags and set(column) - set(BLANKS):
            place = f"column {i + 1}: {quote(column.most_common(1)[0][0])}"
            source.note(place, "columns that hold neither the tokens nor entity tags")
    return Layout(token, tags)


def _tag_share(column: Counter[str]) -> float:
    """The share of tags among the cells that are filled."""
    n_filled = sum(n for cell, n in column.items() if cell not in BLANKS)
    return sum(n for cell, n in column.items() if is_tag(cell)) / max(n_filled, 1)


def _is_bare(column: Counter[str]) -> bool:
    """Whether it has tags such as B and S but no label: word segments, or parts of speech."""
    return {label for cell in column for label in labels_in(cell)} == {""}


def _is_chunks(column: Counter[str]) -> bool:
    labels: Counter[str] = Counter()
    for cell, n in column.items():
        labels.update({label.upper(): n for label in labels_in(cell)})
    n_chunks = sum(labels[label] for label in _CHUNKS)
    return bool(labels.keys() & {"NP", "NC", "VP"}) and n_chunks >= 0.8 * labels.total()


def _is_numbering(sentences: list[list[Row]], i: int) -> bool:
    """Whether the column has numbers only, or one name for all the rows of each sentence."""
    cells = [[row.cells[i] for row in rows if i < len(row.cells)] for rows in sentences]
    if all(cell.replace("-", "").replace(".", "").isdecimal() for row in cells for cell in row):
        return True
    return all(len(set(row) - {""}) <= 1 for row in cells) and any(len(row) > 2 for row in cells)
