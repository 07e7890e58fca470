"""Where an output's drafts and lock can lie, given the mounts and permissions around it."""

import errno
import hashlib
import os
from pathlib import Path
from tempfile import gettempdir

from .access import can_own

LOCK = ".lock"
_ABSENT = ".promptner.absent"


def beside(path: Path, suffix: str) -> Path:
    return path.with_name(f".{path.name}.{suffix}")


def companion(output: Path, name: str) -> Path:
    """Place a file that goes with an output: beside it, if its parent can be written to.

    Otherwise it lies within a folder, and for a file in a private temporary folder.
    """
    if not output.exists() or is_writable(output.absolute().parent):
        return (output if output.name else output.absolute()).with_name(name)
    if output.is_dir():
        return output / name
    key = hashlib.sha256(os.fsencode(output.resolve())).hexdigest()[:16]
    (folder := Path(gettempdir(), f"promptner-{key}")).mkdir(0o700, exist_ok=True)
    if hasattr(os, "geteuid") and folder.lstat().st_uid != os.geteuid():
        raise PermissionError(errno.EACCES, f"{folder} is another user's")
    return folder / name


def is_writable(path: Path) -> bool:
    return os.access(path, os.W_OK)


def is_confined(folder: Path) -> bool:
    """Tell whether this is a folder outside of which nothing that belongs to it can lie."""
    return folder.is_dir() and not (is_writable(folder.parent) and one_mount(folder, folder.parent))


def is_fixed(folder: Path) -> bool:
    """Tell whether this is a folder that another one cannot stand in for."""
    return folder.is_dir() and (
        is_confined(folder)
        or not can_own(folder)
        or Path.cwd().is_relative_to(folder)
        or not all(one_mount(folder, x) for x in folder.iterdir() if _is_subfolder(x))
    )


def one_mount(first: Path, second: Path) -> bool:
    """Tell whether a rename can lead from one folder into another.

    A bind mount has its source's device. But Linux compares mounts before it seeks the file.
    """
    try:
        (first / _ABSENT).rename(second / _ABSENT)
    except OSError as error:
        if error.errno == errno.EXDEV:
            return False
    return first.stat().st_dev == second.stat().st_dev


def _is_subfolder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
