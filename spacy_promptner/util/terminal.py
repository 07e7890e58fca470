"""Text and tables for a terminal, in which a user's text cannot act as a control code."""

import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import typer
from spacy.util import is_in_jupyter
from tqdm import tqdm
from wasabi import table

_JOINERS = "\u200c\u200d"  # part of the spelling of Persian, and of emoji
_QUIET = ContextVar("quiet", default=False)


class NoteWarning(UserWarning):
    """What was left out of the data, or what makes a score mislead."""


@contextmanager
def silenced(is_quiet: bool) -> Iterator[None]:
    token = _QUIET.set(is_quiet)
    try:
        yield
    finally:
        _QUIET.reset(token)


def show(*lines: str) -> None:
    for line in () if _QUIET.get() else lines:
        typer.echo(printable(line))


def show_notes(*notes: str) -> None:
    """These must reach a quiet caller too."""
    (warn_of_notes if _QUIET.get() else show)(*notes)


def warn_of_notes(*notes: str) -> None:
    for note in notes:
        warnings.warn(note.removeprefix("Note: "), NoteWarning, stacklevel=2)


def progress_bar(**settings: Any) -> tqdm:
    """A notebook is no terminal, but redraws a line as one does. It shows stderr as an error."""
    if _QUIET.get():
        settings["disable"] = True
    elif is_in_jupyter():
        settings |= {"disable": False, "file": sys.stdout, "mininterval": 0.5}
    return tqdm(**settings)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]], n_left: int = 1) -> None:
    """Show counts with commas and floats as percentages. The first n_left columns are text."""
    cells = [[_cell(value) for value in row] for row in rows]
    aligns = ["l" if i < n_left else "r" for i in range(len(header))]
    if cells and not _QUIET.get():
        text = table(cells, header=header, divider=True, aligns=aligns, max_col=70)  # type: ignore[arg-type]
        typer.echo("\n".join(line.rstrip() for line in text.rstrip().split("\n")))


def printable(text: str) -> str:
    return "".join(c if c.isprintable() or c in _JOINERS else repr(c)[1:-1] for c in text)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{100 * value:.1f}"
    return f"{value:,}" if isinstance(value, int) else printable(str(value))
