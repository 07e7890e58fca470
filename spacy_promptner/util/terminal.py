"""Text and tables for a terminal, in which a user's text cannot act as a control code."""

from collections.abc import Iterable, Sequence

import typer
from wasabi import table

_JOINERS = "\u200c\u200d"  # part of the spelling of Persian, and of emoji


def show(*lines: str) -> None:
    for line in lines:
        typer.echo(printable(line))


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]], n_left: int = 1) -> None:
    """Show counts with commas and floats as percentages. The first n_left columns are text."""
    cells = [[_cell(value) for value in row] for row in rows]
    aligns = ["l" if i < n_left else "r" for i in range(len(header))]
    if cells:
        text = table(cells, header=header, divider=True, aligns=aligns, max_col=70)  # type: ignore[arg-type]
        typer.echo("\n".join(line.rstrip() for line in text.rstrip().split("\n")))


def printable(text: str) -> str:
    return "".join(c if c.isprintable() or c in _JOINERS else repr(c)[1:-1] for c in text)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{100 * value:.1f}"
    return f"{value:,}" if isinstance(value, int) else printable(str(value))
