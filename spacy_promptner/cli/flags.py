"""Groups of flags that several commands share, and that each takes as one parameter."""

from collections.abc import Callable, Mapping
from functools import wraps
from inspect import Parameter, signature
from typing import Any

from .messages import plain_messages

Command = Callable[..., None]


def with_flags(
    command: Command, name: str, flags: Mapping[str, Any], join: Callable[..., Any]
) -> Command:
    """Show typer some flags, by their annotations, in the place of a command's parameter.

    join: Makes the parameter's value, given each flag's as a keyword. Their default is None.
    """

    @wraps(command)
    def flagged(**arguments: Any) -> None:
        with plain_messages():
            value = join(**{flag: arguments.pop(flag) for flag in flags})
        command(**arguments, **{name: value})

    parameters = list(signature(command).parameters.values())
    place = [parameter.name for parameter in parameters].index(name)
    parameters[place : place + 1] = [
        Parameter(flag, Parameter.POSITIONAL_OR_KEYWORD, default=None, annotation=annotation)
        for flag, annotation in flags.items()
    ]
    flagged.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
    flagged.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flagged
