"""Errors and warnings as a user of the command line should see them."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import typer
from catalogue import RegistryError
from tqdm import tqdm


@contextmanager
def plain_messages() -> Iterator[None]:
    """Print warnings without their source line, and stop on bad input without a traceback."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: tqdm.write(f"Warning: {message}", sys.stderr)  # type: ignore[assignment]
            yield
    except (ValueError, OSError, ImportError, FloatingPointError, RegistryError) as error:
        typer.echo(f"Error: {str(error).strip()}", err=True)
        raise typer.Exit(1) from error
