"""What a command starts with: the user's code, the device, and plain errors and warnings."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer
from catalogue import RegistryError
from spacy.cli._util import parse_config_overrides
from spacy.util import import_file
from thinc.api import set_gpu_allocator
from tqdm import tqdm

from ..util.gpus import use_gpu
from ..util.threads import follow_cpu_quota
from .noise import without_noise
from .tables import printable


def set_up(code: Path | None, gpu_id: int = -1) -> None:
    """Act on --code and --gpu-id."""
    follow_cpu_quota()
    if code is not None:
        if not (code.is_file() and code.suffix == ".py"):
            raise ValueError(f"--code is {code}, and there is no such Python file. Correct it.")
        import_file("python_code", code)
    if gpu_id >= 0:
        use_gpu(gpu_id)
        set_gpu_allocator("pytorch")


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
