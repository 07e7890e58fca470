"""Files that appear whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write every file beside its place, and only then move them in."""
    targets = {path: path.resolve() for path in contents}
    drafts = {path: at.with_name(f".{at.name}.{os.getpid()}") for path, at in targets.items()}
    try:
        for path, draft in drafts.items():
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(contents[path])
            if path.exists():
                shutil.copymode(path, draft)
        for path, draft in drafts.items():
            draft.replace(targets[path])
    except OSError as error:
        raise OSError(
            f"Cannot write {path}: {error.strerror}. Name another place, or make room there."
        ) from error
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Refuse an output that is no plain file, or is an input or another output."""
    taken = {path.resolve() for path in inputs}
    for path in outputs:
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} is a folder or a device. Name a file to write.")
        if path.resolve() in taken:
            raise ValueError(f"{path} is in use here, and would be overwritten. Use another name.")
        taken.add(path.resolve())
