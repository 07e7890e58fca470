"""Column files: a token on each line, then one column of IOB tags for each level of nesting."""

from collections.abc import Iterator
from itertools import chain, groupby
from pathlib import Path

from ...entities import Annotated, Entity
from .files import read_text


def read_columns(path: Path, *, skip: int = 0) -> Iterator[Annotated]:
    """Read IOB1 or IOB2 tags, parted by tabs or spaces. A blank or -DOCSTART- line ends a sentence.

    skip: Columns between the token and its tags, such as CoNLL's part of speech and chunk.
    """
    return chain.from_iterable(read_documents(path, skip=skip))


def read_documents(path: Path, *, skip: int = 0) -> Iterator[list[Annotated]]:
    """Read like `read_columns`, and group the sentences that lie between -DOCSTART- lines."""
    lines = enumerate(read_text(path).split("\n"), 1)
    for is_marker, document in groupby(lines, key=lambda line: _is_marker(line[1])):
        groups = groupby([] if is_marker else document, key=lambda line: not line[1].strip())
        if sentences := [_read_sentence(path, list(g), skip) for blank, g in groups if not blank]:
            yield sentences


def _is_marker(line: str) -> bool:
    return line.upper().split()[:1] == ["-DOCSTART-"]


def _read_sentence(path: Path, lines: list[tuple[int, str]], skip: int) -> Annotated:
    words: list[str] = []
    entities: list[Entity] = []
    open_in: dict[int, int] = {}  # by column, the entity that the previous token is part of
    for i, (number, line) in enumerate(lines):
        word, *tags = (cell.strip() for cell in line.rstrip().split("\t" if "\t" in line else None))
        tags = tags[skip:]
        if not word or not tags:
            raise ValueError(
                f"{path}, line {number}: expected a token and its tags, parted by tabs or "
                f"spaces, but found {line[:80]!r}. Correct or remove the line."
            )
        words.append(word)
        previous, open_in = open_in, {}
        for column, tag in enumerate(tags):
            if tag.upper() == "O":
                continue
            prefix, _, label = tag.partition("-")
            if prefix.upper() not in ("B", "I") or not label:
                raise ValueError(
                    f"{path}, line {number}: {tag[:40]!r} is not a tag. After the token, each "
                    "column must be O, B-LABEL or I-LABEL. Remove any title or header line."
                )
            last = previous.get(column)
            if prefix.upper() == "I" and last is not None and entities[last].label == label:
                entities[last] = entities[last]._replace(end=i + 1)
                open_in[column] = last
            else:
                open_in[column] = len(entities)
                entities.append(Entity(i, i + 1, label))
    return Annotated(words, entities)
