"""The flags that say how to read annotations, which a command takes as one `ReadOptions`."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any

from typer import Option

from ..data.options import ReadOptions
from .messages import plain_messages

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


def reads_annotations(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer these flags in the place of a command's `reading` parameter."""

    @wraps(command)
    def with_flags(**arguments: Any) -> None:
        with plain_messages():
            flags = {name: arguments.pop(name) for name in _FLAGS}
            flags |= {name: ",".join(flags[name]) if flags[name] else None for name in _REPEATED}
            reading = ReadOptions(**flags)
        command(**arguments, reading=reading)

    parameters = list(signature(command).parameters.values())
    place = [parameter.name for parameter in parameters].index("reading")
    parameters[place : place + 1] = [
        Parameter(
            name,
            Parameter.POSITIONAL_OR_KEYWORD,
            default=None,
            annotation=Annotated[
                list[str] | None if name in _REPEATED else str | None,
                Option(help=text, show_default=default),
            ],
        )
        for name, (text, default) in _FLAGS.items()
    ]
    with_flags.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_flags
