"""Files that appear whole or not at all."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write every file beside its place, and only then move them in."""
    drafts = {path: path.with_name(f".{path.name}.{os.getpid()}") for path in contents}
    try:
        for path, draft in drafts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(contents[path])
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise OSError(
            f"Cannot write {path}: {error.strerror}. Name another place, or make room there."
        ) from error
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work, an output that is a folder, an input or another output."""
    taken = {path.resolve() for path in inputs}
    for path in outputs:
        if path.is_dir():
            raise ValueError(f"{path} is a folder. Name a file to write.")
        if path.resolve() in taken:
            raise ValueError(f"{path} is named twice, and would be overwritten. Use another name.")
        taken.add(path.resolve())
