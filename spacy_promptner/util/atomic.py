"""The one way to write: apart from the inputs, locked, and whole or not at all."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from filelock import FileLock, Timeout

README = "README.md"

Made = Callable[[Path], Iterable[Path]]
"""Lists the files of ours in a folder. Whatever else is there is the user's."""


def check_outputs(
    outputs: Iterable[Path],
    inputs: Iterable[Path | None] = (),
    is_result: Callable[[Path], bool] = lambda path: False,
) -> None:
    """Refuse an output that is no plain file, or is an input, in an input folder, or given twice.

    is_result: Whether a file in an input folder is what this command made of that folder.
    """
    given = [path for path in inputs if path is not None]
    taken = {path.resolve() for path in given}
    for path in outputs:
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} is a folder or a device. Name a file to write.")
        is_inside = path.exists() and any(holds(folder, path) for folder in given)
        if path.resolve() in taken or (is_inside and not is_result(path)):
            raise ValueError(
                f"{path} is an input or in use here, and would be overwritten. Use another name."
            )
        taken.add(path.resolve())


def check_apart(output: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse an output, file or folder, that holds an input or lies within one."""
    for path in inputs:
        if path is not None and path.exists() and (holds(path, output) or holds(output, path)):
            raise ValueError(f"Writing to {output} would change {path}. Name another OUTPUT.")


def holds(outer: Path, inner: Path) -> bool:
    """Whether a path is another or lies within it, also by way of a link."""
    outer, inner = outer.resolve(), inner.resolve()
    if inner.is_relative_to(outer):
        return True
    if outer.exists() and any(x.exists() and x.samefile(outer) for x in (inner, *inner.parents)):
        return True  # under another letter case, or another mount
    links = filter(Path.is_symlink, outer.rglob("*") if outer.is_dir() else ())
    return any(inner.is_relative_to(os.path.realpath(link)) for link in links)


def check_kind(path: Path, is_own: Callable[[Path], bool], kind: str, overwrite: bool) -> None:
    """Let a command replace an empty file or one of its own kind, and any other on request."""
    if not overwrite and path.is_file() and path.stat().st_size and not is_own(path):
        raise ValueError(
            f"{path} exists, and is not {kind}. Add --overwrite to replace it, or use another name."
        )


@contextmanager
def locked(output: Path, *, inside: bool = False) -> Iterator[None]:
    """Keep a second run off an output. The system lifts the lock if the process is killed.

    inside: For a folder that is changed in place, whose parent need not be writable.
    """
    target = output.resolve()
    path = target / ".lock" if inside else _beside(target, "lock")
    with ExitStack() as stack:
        with explained(output):
            for folder in reversed([parent for parent in path.parents if not parent.exists()]):
                folder.mkdir(exist_ok=True)
                stack.callback(_tidy, folder.rmdir)
            try:
                stack.enter_context(FileLock(path, blocking=False))
            except Timeout as error:
                raise ValueError(
                    f"Another job is writing {output}. Stop it, or name another OUTPUT."
                ) from error
        stack.callback(_tidy, path.unlink)
        yield


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write every file beside its place, and only then move them in, in the order given."""
    with ExitStack() as stack:
        for path, content in reversed(list(contents.items())):
            stack.enter_context(writing(path))(content)


@contextmanager
def writing(path: Path) -> Iterator[Callable[[bytes], None]]:
    """Yield a function that adds to a draft, which takes the file's place if the block succeeds."""
    draft = draft_of(path)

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
            with explained(path):
                os.fsync(file.fileno())
        finally:
            _tidy(file.close)  # closing retries a write that has failed
        move_file(draft, path)


def draft_of(path: Path) -> Path:
    return _beside(path.resolve(), "new")


def move_file(draft: Path, path: Path) -> None:
    """Put a file in another's place, with its permissions, and through it if it is a link."""
    with explained(path):
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path.resolve())


@contextmanager
def replacing(target: Path, made: Made) -> Iterator[Path]:
    """Yield a folder to write to, which takes the target's place only once it is complete."""
    new = draft_of(target)
    shutil.rmtree(new, ignore_errors=True)
    try:
        with explained(target):
            new.mkdir(parents=True)
        yield new
        move_folder(new, target, made)
    finally:
        shutil.rmtree(new, ignore_errors=True)


def move_folder(new: Path, target: Path, made: Made) -> None:
    """Put a folder in another's place, and keep the user's files."""
    recover(target, made)
    with explained(target):
        folder = target.resolve()
        if (folder / README).exists() and folder / README not in set(made(folder)):
            (new / README).unlink(missing_ok=True)  # the user's own wins over a model card
        if os.path.ismount(folder):  # which cannot be renamed
            stale = [x for x in made(folder) if not (new / x.relative_to(folder)).exists()]
            shutil.copytree(new, folder, dirs_exist_ok=True)
            for path in stale:
                path.unlink(missing_ok=True)
            shutil.rmtree(new)
            return
        try:
            if folder.exists():
                folder.rename(_beside(folder, "old"))
            shutil.move(new, folder)
        finally:
            recover(target, made)


def recover(target: Path, made: Made) -> None:
    """Finish or undo a `move_folder` that was cut off."""
    folder = target.resolve()
    old = _beside(folder, "old")
    if old.is_dir() and not folder.exists():
        old.rename(folder)
    elif old.is_dir():
        _carry_over(old, folder, set(made(old)))
        shutil.rmtree(old)


def _carry_over(old: Path, new: Path, made: set[Path]) -> None:
    for path in old.iterdir():
        place = new / path.name
        is_folder = path.is_dir() and not path.is_symlink()
        if is_folder and (place.is_dir() or any(path in file.parents for file in made)):
            _carry_over(path, place, made)
        elif path not in made and not place.exists():
            new.mkdir(parents=True, exist_ok=True)
            path.rename(place)


class WriteError(OSError):
    """A failure to write, whose message names the path."""


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Name the path in a failure to write, which libraries in Rust raise as no `OSError`."""
    try:
        yield
    except Exception as error:
        is_io = isinstance(error, OSError) or "os error" in str(error)
        if not is_io or isinstance(error, WriteError):
            raise
        cause = getattr(error, "strerror", None) or error
        raise WriteError(
            f"Cannot write {path}: {cause}. Name another place, or make room there."
        ) from error


@contextmanager
def scratch() -> Iterator[Path]:
    """Yield a temporary folder, which is named if its disk is full."""
    with explained(Path(gettempdir())), TemporaryDirectory() as folder:
        yield Path(folder)


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(f".{path.name}.{suffix}")


def _tidy(step: Callable[[], object]) -> None:
    with suppress(OSError):
        step()
