"""A command's overrides, and its plain errors and warnings."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer
from catalogue import RegistryError
from spacy.cli._util import parse_config_overrides
from tqdm import tqdm

from ..util.noise import without_noise
from ..util.terminal import printable


def parse_overrides(arguments: list[str]) -> dict[str, Any]:
    for flag in (argument.partition("=")[0] for argument in arguments):
        if flag.startswith("--") and "." not in flag:
            raise ValueError(
                f"There is no option {flag}. See --help. A config's setting has its section "
                "in front, as in --training.dropout."
            )
    return parse_config_overrides(arguments)


@contextmanager
def plain_messages() -> Iterator[None]:
    """Print warnings without their source line, and stop on bad input without a traceback."""
    try:
        with warnings.catch_warnings(), without_noise():
            warnings.showwarning = lambda message, *_: _tell("Warning", message)  # type: ignore[assignment]
            yield
    except KeyboardInterrupt as interrupt:
        if not (notes := getattr(interrupt, "__notes__", None)):
            raise
        typer.echo("\n".join(notes), err=True)
        raise typer.Exit(130) from None
    except (
        ValueError,
        OSError,
        ImportError,
        FloatingPointError,
        RegistryError,
        SyntaxError,
    ) as error:
        _tell("Error", error)
        raise typer.Exit(1) from error


def _tell(kind: str, message: object) -> None:
    lines = f"{kind}: {str(message).strip()}".expandtabs().split("\n")
    tqdm.write("\n".join(map(printable, lines)), sys.stderr)
