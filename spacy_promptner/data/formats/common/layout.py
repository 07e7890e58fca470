"""Which column of a table holds the tokens, and which hold tags."""

import re
from collections import Counter
from itertools import combinations
from typing import NamedTuple

from ....core.entities import Entity
from ...log import quote
from ...records import MAX_NESTING
from ...source import Source
from .table import Row, is_wordy
from .tags import BLANKS, is_tag, labels_in

_MAX_COLUMNS = MAX_NESTING + 20
_MANY_ALIKE = 5
_TOKEN_NAMES = {"token", "tokens", "word", "words", "form", "text"}
# The phrase chunks of CoNLL-2003, and of corpora modelled on it, are tagged as entities are.
_CHUNKS = {"ADJP", "ADVP", "CONJP", "INTJ", "LST", "NP", "PP", "PRT", "SBAR", "UCP", "VP"}
_CHUNKS |= {"NC", "PC", "VC", "AP", "QP", "RP"}
# The Penn Treebank's and Universal Dependencies', whose punctuation stands for itself
_SPEECH = re.compile(
    r"CC|CD|DT|EX|FW|IN|JJ[RS]?|LS|MD|NNP?S?|PDT|POS|PRP\$?|RB[RS]?|RP|SYM|TO|UH|VB[DGNPZ]?|WDT|"
    r"WP\$?|WRB|ADJ|ADP|ADV|AUX|[CS]?CONJ|DET|INTJ|NOUN|NUM|PART|PRON|PROPN|PUNCT|VERB|X"
)
_PREDICTED = re.compile(r"(?<![a-z])(pred|guess|sys|hyp|model|auto|output|y_?hat)", re.IGNORECASE)
_GOLD = re.compile(r"(?<![a-z])(gold|true|truth|reference)", re.IGNORECASE)
_NAME_THEM = "Name the token column and the tag columns with --columns, as in --columns {}."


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
    if source.options.columns is not None:
        return _given_layout(source, header, len(widest.cells))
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
    unlisted = [i for i in unnumbered if not _is_speech(columns[i])]
    token = (named or unlisted or unnumbered or wordy or [min(full, key=shares.__getitem__)])[0]
    for i in unlisted if not named and _is_code(columns[token]) else ():
        is_richer = len(rows) >= 100 and len(columns[i]) > 3 * len(columns[token])
        if i > token and (is_richer or _is_code_for(columns[token], columns[i])):
            raise source.error(
                rows[0].place,
                f"column {token + 1} has few different values, so the tokens may be in column "
                f"{i + 1}. {_NAME_THEM.format(f'{i + 1},{len(columns)}')}",
            )
    if not any(map(is_wordy, columns[token])) and len(rows) > 2:
        raise source.error("", "every column holds tags or numbers. Put the tokens beside them.")
    if 2 * sum(n for cell, n in columns[token].items() if cell.count(" ") > 1) > len(rows):
        raise source.error(rows[0].place, "a line holds several words. Put one on each line.")

    tags = [i for i in range(len(columns)) if i != token and (shares[i] > 0.3 or i not in full)]
    if any(any(labels_in(cell)) for i in tags for cell in columns[i]):
        tags = [i for i in tags if not _is_bare(columns[i])]
    tags = [i for i in tags if not _is_chunks(columns[i])] or tags
    tags = [i for i in tags if not _PREDICTED.search("".join(header[i : i + 1]))] or tags
    tags = [i for i in tags if _GOLD.search("".join(header[i : i + 1]))] or tags
    if not tags:  # so that the error names a cell
        tags = [i for i in range(len(columns)) if i != token][-1:]
    for i, column in enumerate(columns):
        if i != token and i not in tags and set(column) - set(BLANKS):
            place = f"column {i + 1}: {quote(column.most_common(1)[0][0])}"
            source.note(place, "columns that hold neither the tokens nor entity tags")
    return Layout(token, tags)


def check_widths(source: Source, layout: Layout, sentences: list[list[Row]]) -> None:
    """Stop at a row whose surplus cell has pushed the others aside."""
    rows = [row for sentence in sentences for row in sentence]
    widths = Counter(len(row.cells) for row in rows)
    usual = max(sorted(widths), key=widths.__getitem__)
    if usual == max(widths):
        return
    filled = {i for _, c in rows if len(c) == usual for i in range(usual) if is_wordy(c[i])}
    unfilled = set(range(layout.token + 1, usual)) - filled
    for place, cells in rows:
        if len(cells) > usual and any(is_wordy(cells[i]) for i in unfilled):
            raise source.error(
                place,
                f"it has {len(cells)} cells where most rows have {usual}, as when a token holds "
                "a space. Separate the columns with tabs, or put one word on each line.",
            )


def check_layers(source: Source, layout: Layout, sentences: list[list[list[Entity]]]) -> None:
    """Stop at tag columns that repeat each other in part: rival answers, and not levels."""
    if source.options.columns is not None:
        return
    layers = [
        {(n, entity) for n, sentence in enumerate(sentences) for entity in sentence[i]}
        for i in range(len(layout.tags))
    ]
    for (i, first), (j, second) in combinations(zip(layout.tags, layers, strict=True), 2):
        n_shared = len(first & second)
        bounds = [{(n, entity[:2]) for n, entity in layer} for layer in (first, second)]
        n_alike = len(bounds[0] & bounds[1])  # as between two sets of labels
        if n_alike >= _MANY_ALIKE and 2 * n_alike > max(map(len, bounds)):
            n_shared = n_alike
        if first == second or 5 * n_shared <= min(len(first), len(second)):
            continue
        inside = {(n, k) for n, (start, end, *_) in first - second for k in range(start, end)}
        n_nested = sum((n, e.start) in inside and (n, e.end - 1) in inside for n, e in second)
        n_nested -= len({(n, e[:2]) for n, e in first - second} & {(n, e[:2]) for n, e in second})
        if n_shared > n_nested:
            raise source.error(
                f"columns {i + 1} and {j + 1}",
                "these have some of the same entities and differ on others, as gold and "
                f"predictions do. {_NAME_THEM.format(f'{layout.token + 1},{i + 1}')}",
            )


def _given_layout(source: Source, header: list[str], width: int) -> Layout:
    names = [name.casefold() for name in header]
    numbers = [str(i + 1) for i in range(width)]
    chosen = []
    for name in map(str.strip, str(source.options.columns).casefold().split(",")):
        if name not in names[:width] + numbers:
            headings = f", or one of {', '.join(map(quote, header))}" if header else ""
            raise source.error(
                "", f"--columns names {quote(name)}. Give a number from 1 to {width}{headings}."
            )
        chosen.append(names.index(name) if name in names[:width] else int(name) - 1)
    if len(set(chosen)) != len(chosen) or len(chosen) < 2:
        raise source.error("", f"--columns is {source.options.columns}. {_NAME_THEM.format('1,2')}")
    return Layout(chosen[0], chosen[1:])


def _is_speech(column: Counter[str]) -> bool:
    words = [(cell, n) for cell, n in column.items() if any(map(str.isalpha, cell))]
    n_tags = sum(n for cell, n in words if _SPEECH.fullmatch(cell.upper()))
    return n_tags > 0.8 * sum(n for _, n in words) or not words


def _is_code(column: Counter[str]) -> bool:
    """Whether it has the few, short values of some other set of tags."""
    return len(column) < 100 and all(cell.isascii() and len(cell) < 12 for cell in column)


def _is_code_for(first: Counter[str], second: Counter[str]) -> bool:
    """Whether the first is in capitals, and the second is neither that nor its lemmas."""
    own, other = ("".join(column) for column in (first, second))
    is_lemma = {cell.lower() for cell in first} & {
        cell.lower() for cell in second if cell.isalpha()
    }
    return own.isupper() and other not in (other.upper(), other.lower()) and not is_lemma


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
