"""The one way to write: apart from the inputs, locked, and whole or not at all."""

import errno
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from filelock import FileLock, Timeout

from . import in_place
from .access import copy_access, inherit_access, make_draft_file, make_draft_folder
from .places import LOCK, beside, companion, is_confined, is_fixed, is_writable, one_mount

README = "README.md"
_UNRENAMABLE = (errno.EBUSY, errno.EXDEV, errno.EACCES, errno.EPERM, errno.EROFS)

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


def has_files(folder: Path, but: Iterable[str] = ()) -> bool:
    """Tell whether this is a folder that holds anything but a lock and what a new disk has."""
    others = {LOCK, "lost+found", *but}
    return folder.is_dir() and any(path.name not in others for path in folder.iterdir())


@contextmanager
def locked(output: Path, *, inside: bool = False) -> Iterator[None]:
    """Keep a second run off an output. The system lifts the lock if the process is killed.

    Also refuse an output that cannot be written, and mend a file that a killed run left half done.
    inside: For a folder that is changed in place, whose parent need not be writable.
    """
    target = output.resolve()
    with ExitStack() as stack:
        with explained(output):
            if (target.is_dir() or not is_writable(target.parent)) and target.exists():
                _check_writable(target)
            path = target / LOCK if inside or is_confined(target) else _hidden(target, "lock")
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
            in_place.settle_file(target)
        yield


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write every file beside its place, and only then move them in, in the order given."""
    with ExitStack() as stack:
        for path, content in reversed(list(contents.items())):
            stack.enter_context(writing(path))(content)


@contextmanager
def writing(path: Path) -> Iterator[Callable[[bytes], None]]:
    """Yield a function that adds to a draft, which takes the file's place if the block succeeds."""

    def write(content: bytes) -> None:
        with explained(path):
            file.write(content)
            file.flush()

    with drafting(path) as draft:
        with explained(path):
            file = draft.open("wb")
        try:
            yield write
            with explained(path):
                os.fsync(file.fileno())
        finally:
            _tidy(file.close)  # closing retries a write that has failed


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Yield an empty file, which takes another's place if the block succeeds."""
    with explained(path):
        draft = draft_of(path)
        draft.parent.mkdir(parents=True, exist_ok=True)
        make_draft_file(draft, path)
    try:
        yield draft
        move_file(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def draft_of(path: Path) -> Path:
    target = path.resolve()
    return target / in_place.DRAFT if is_fixed(target) else _hidden(target, "new")


def move_file(draft: Path, path: Path) -> None:
    """Put a file in another's place, with its permissions, and through it if it is a link."""
    file = path.resolve()
    with explained(path):
        if file.exists():
            copy_access(file, draft)
        try:
            draft.replace(file)
        except OSError as error:
            if error.errno not in _UNRENAMABLE:
                raise
            if draft == draft_of(file):
                if not file.exists():
                    raise
                in_place.copy_over(draft, file)
            else:
                with draft.open("rb") as source, writing(path) as write:
                    while block := source.read(2**20):
                        write(block)
                draft.unlink()
        in_place.ready_of(file).unlink(missing_ok=True)


@contextmanager
def replacing(target: Path, made: Made) -> Iterator[Path]:
    """Yield a folder to write to, which takes the target's place only once it is complete."""
    recover(target, made)
    with _drafting(draft_of(target), target) as new:
        yield new
        move_folder(new, target, made)


def move_folder(new: Path, target: Path, made: Made) -> None:
    """Put a folder in another's place, with its permissions, and keep the user's files."""
    folder = target.resolve()
    with explained(target):
        _settle(folder, made)
        ours = set(made(folder))
        _spare(new, folder, ours, set(made(new)))
        inherit_access(new, folder)
        if new.parent == folder:
            in_place.move_in(folder, ours)
        elif is_fixed(folder) or not one_mount(new, folder.parent) or not _swap(new, folder, made):
            near = folder / in_place.DRAFT if folder.exists() else beside(folder, "new")
            with _drafting(near, target):
                shutil.copytree(new, near, dirs_exist_ok=True)
                move_folder(near, target, made)
            # A kill must not leave half of it under its own name, to be moved in again.
            shutil.rmtree(new.rename(beside(new, "new")))


def recover(target: Path, made: Made) -> None:
    """Finish or undo a `move_folder` that was cut off, and clear its draft away."""
    folder = target.resolve()
    with explained(target):
        _settle(folder, made)
    for draft in (folder / in_place.DRAFT, beside(folder, "new")):
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def _drafting(draft: Path, target: Path) -> Iterator[Path]:
    shutil.rmtree(draft, ignore_errors=True)
    try:
        with explained(target):
            make_draft_folder(draft, target)
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _spare(new: Path, folder: Path, ours: set[Path], coming: set[Path]) -> None:
    """Refuse to write over what is the user's. Their own README wins over a model card."""
    for path in list(new.iterdir()):
        place = folder / path.name
        if place in ours or not place.exists():
            continue
        if path.name == README:
            path.unlink()
        elif path.is_dir() != place.is_dir() or path in coming:
            raise ValueError(
                f"{place} is not from an earlier run of this command, which would write over it. "
                "Move it away, or name another OUTPUT."
            )


def _swap(new: Path, folder: Path, made: Made) -> bool:
    """RETURNS: Whether the folder could be renamed, which one of a container's image cannot."""
    try:
        if folder.exists():
            try:
                folder.rename(beside(folder, "old"))
            except OSError as error:
                if error.errno in _UNRENAMABLE:
                    return False
                raise
        new.rename(folder)
    finally:
        _settle(folder, made)
    return True


def _settle(folder: Path, made: Made) -> None:
    old = beside(folder, "old")
    if old.is_dir() and not folder.exists():
        old.rename(folder)
    elif old.is_dir():
        _carry_over(old, folder, set(made(old)))
        # While it is deleted, `made` would no longer know its files for ours.
        shutil.rmtree(gone := beside(folder, "gone"), ignore_errors=True)
        old.rename(gone)
    shutil.rmtree(beside(folder, "gone"), ignore_errors=True)
    in_place.settle_folder(folder)


def _carry_over(old: Path, new: Path, made: set[Path]) -> None:
    for path in old.iterdir():
        place = new / path.name
        is_folder = path.is_dir() and not path.is_symlink()
        if is_folder and (place.is_dir() or any(path in file.parents for file in made)):
            _carry_over(path, place, made)
        elif path not in made and not place.exists():
            if not new.exists():
                new.mkdir(parents=True)
                copy_access(old, new)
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


def _check_writable(path: Path) -> None:
    if not is_writable(path):
        raise PermissionError(errno.EACCES, "It is read-only")


def _hidden(path: Path, suffix: str) -> Path:
    return companion(path, beside(path, suffix).name)


def _tidy(step: Callable[[], object]) -> None:
    with suppress(OSError):
        step()
