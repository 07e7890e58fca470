"""Files and folders that appear whole or not at all."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write every file beside its place, and only then move them in."""
    with ExitStack() as stack:
        for path, content in contents.items():
            stack.enter_context(writing(path))(content)


@contextmanager
def writing(path: Path) -> Iterator[Callable[[bytes], None]]:
    """Yield a function that adds to a draft, which takes the file's place if the block succeeds."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}")

    def write(content: bytes) -> None:
        with explained(path):
            file.write(content)
            file.flush()

    with ExitStack() as stack:
        with explained(path):
            draft.parent.mkdir(parents=True, exist_ok=True)
            file = draft.open("wb")
        stack.callback(draft.unlink, missing_ok=True)
        try:
            yield write
        finally:
            with suppress(OSError):  # closing retries a write that has failed
                file.close()
        with explained(path):
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(target)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a folder to write to, which takes the target's place only once it is complete."""
    new, old = (target.with_name(f".{target.name}.{suffix}") for suffix in ("new", "old"))
    shutil.rmtree(new, ignore_errors=True)
    recover(target)
    try:
        yield new
        if target.exists():
            target.rename(old)
        new.rename(target)
    finally:
        recover(target)
        shutil.rmtree(new, ignore_errors=True)


def recover(target: Path) -> None:
    """Finish or undo a swap."""
    old = target.with_name(f".{target.name}.old")
    if old.exists() and not target.exists():
        old.rename(target)
    shutil.rmtree(old, ignore_errors=True)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(
            f"Cannot write {path}: {error.strerror}. Name another place, or make room there."
        ) from error


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Refuse an output that is no plain file, or is an input or another output."""
    taken = {path.resolve() for path in inputs}
    for path in outputs:
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} is a folder or a device. Name a file to write.")
        if path.resolve() in taken:
            raise ValueError(f"{path} is in use here, and would be overwritten. Use another name.")
        taken.add(path.resolve())
