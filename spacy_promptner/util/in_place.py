"""Replacing a folder or a file that cannot be renamed, in steps that a later run can take up."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from .places import beside, companion

DRAFT, _OLD, _READY = ".promptner.new", ".promptner.old", ".promptner.ready"


def move_in(folder: Path, made: Iterable[Path]) -> None:
    """Replace a folder's `made` files by those of its `DRAFT`.

    All old files leave before a new one comes, so the two never mix. Those at the top, such as a
    pipeline's config, leave first and come last.
    """
    draft = folder / DRAFT
    names = {path.relative_to(folder) for path in made} | set(_files(draft))
    try:
        for name in sorted(names, key=lambda name: len(name.parts)):
            path = folder / name
            if path.exists() and not (path.is_dir() and (draft / name).is_dir()):
                (folder / _OLD / name).parent.mkdir(parents=True, exist_ok=True)
                path.rename(folder / _OLD / name)
        draft.rename(folder / _READY)
    finally:
        settle_folder(folder)


def settle_folder(folder: Path) -> None:
    """Finish a `move_in` if all old files had left, and otherwise undo it."""
    old, ready = folder / _OLD, folder / _READY
    if ready.is_dir():
        emptied = [x.relative_to(old) for x in old.rglob("*") if x.is_dir()]
        shutil.rmtree(old, ignore_errors=True)  # which makes room
        for name in sorted(emptied, reverse=True):
            with suppress(OSError):
                (folder / name).rmdir()
        _merge(ready, folder)
    elif old.is_dir():
        _merge(old, folder)


def check_whole(folder: Path) -> None:
    """Refuse to read a folder that has only some of its files."""
    if (folder / _OLD).is_dir() or (folder / _READY).is_dir():
        raise ValueError(f"{folder} is half replaced. Run the command that writes it again.")


def copy_over(draft: Path, file: Path) -> None:
    """Give a file a draft's bytes, and delete the draft. A full disk leaves both as they were."""
    ready, size = ready_of(file), file.stat().st_size
    was_whole = not ready.exists()
    draft.replace(ready)
    try:
        _copy(ready, file, size)  # the growth first, since only that needs room
    except OSError:
        if was_whole:
            with suppress(OSError):
                os.truncate(file, size)
            ready.replace(draft)
        raise
    settle_file(file)


def settle_file(file: Path) -> None:
    """Finish a `copy_over` that was cut off."""
    if file.is_file() and (ready := ready_of(file)).is_file():
        _copy(ready, file, 0)
        os.truncate(file, ready.stat().st_size)
        ready.unlink()


def ready_of(file: Path) -> Path:
    return companion(file, beside(file, "ready").name)


def _copy(source: Path, target: Path, start: int) -> None:
    with source.open("rb") as reading, target.open("r+b") as writing:
        reading.seek(start)
        writing.seek(start)
        shutil.copyfileobj(reading, writing)
        writing.flush()
        os.fsync(writing.fileno())


def _merge(source: Path, folder: Path) -> None:
    for path in sorted(source.iterdir(), key=Path.is_file):
        if path.is_dir() and not path.is_symlink() and (folder / path.name).is_dir():
            _merge(path, folder / path.name)
        else:
            path.replace(folder / path.name)
    source.rmdir()


def _files(folder: Path) -> list[Path]:
    return [path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir()]
