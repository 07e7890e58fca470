"""The flags that say how to read annotations, which a command takes as one `ReadOptions`."""

from typing import Annotated, Any

from typer import Option

from ..data.options import ReadOptions
from .flags import Command, with_flags

QUOTES_HELP = "Whose are the quotes round a CSV or TSV cell: table or text."
_FOUND = "from the content"
_FLAGS = {
    "format": ("Such as brat.", _FOUND),
    "annotator": ("Take this annotator's answers alone.", "merge all"),
    "empty": ("Texts with no span: keep as negatives, or skip.", _FOUND),
    "columns": ("The token and tag columns: word,tag or 1,4.", _FOUND),
    "offsets": ("What offsets count, such as utf-16 or tokens.", _FOUND),
    "fields": ("Your records' keys: text=body,spans=mentions,label=kind.", _FOUND),
    "quotes": (QUOTES_HELP, _FOUND),
    "labels": ("Keep only these labels, such as PER,LOC.", "all"),
    "map": ("Rename or merge labels: OLD=NEW. It comes before --labels.", "none"),
}
_REPEATED = ("labels", "map", "fields")


def reads_annotations(command: Command) -> Command:
    """Show typer these flags in the place of a command's `reading` parameter."""
    flags = {
        name: Annotated[
            list[str] | None if name in _REPEATED else str | None,
            Option(help=text, show_default=default),
        ]
        for name, (text, default) in _FLAGS.items()
    }
    return with_flags(command, "reading", flags, _options)


def _options(**flags: Any) -> ReadOptions:
    flags |= {name: ",".join(flags[name]) if flags[name] else None for name in _REPEATED}
    return ReadOptions(**flags)
