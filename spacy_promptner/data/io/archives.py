"""Packed files, read into memory within a limit."""

import gzip
import zlib
from io import BytesIO
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile

from ..log import quote
from .held import held

MAX_BYTES = 2**30
MAX_PACKING, _FREELY_UNPACKED = 200, 2**23  # real corpora pack to between a third and a thirtieth


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def check_size(path: Path, size: int, packed: int | None = None) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{path}: it is over the limit of 1 GiB. Split it into a folder of files.")
    if packed is not None and size > most_unpacked(packed):
        raise ValueError(
            f"{path}: it unpacks to over {MAX_PACKING} times its size, which is the limit. Remove "
            "what it repeats, such as empty lines, or unpack it yourself."
        )


def read_file(path: Path) -> bytes:
    if (data := held(path)) is not None:
        return data
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    check_size(path, len(data))
    return data


def read_gzip(path: Path, packed: bytes) -> bytes:
    try:
        limit = min(most_unpacked(len(packed)), MAX_BYTES)
        data = gzip.GzipFile(fileobj=BytesIO(packed)).read(limit + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise _damaged(path, error) from error
    check_size(path, len(data), len(packed))
    return data


def read_zip(path: Path) -> dict[Path, bytes]:
    """Give each file that is not hidden, by its path as if the zip were a folder."""
    files: dict[Path, bytes] = {}
    try:
        with ZipFile(path) as archive:
            check_size(path, sum(x.file_size for x in archive.infolist()), path.stat().st_size)
            for member in archive.infolist():
                parts = PurePosixPath(member.filename.replace("\\", "/").lstrip("/")).parts
                names = [part for part in parts if part != ".."]
                if not (member.is_dir() or any(map(is_hidden, names))):
                    with archive.open(member) as file:
                        data = file.read(member.file_size)
                    if files.setdefault(path.joinpath(*names), data) != data:
                        raise ValueError(
                            f"{path}: it holds two different files named {quote('/'.join(names))}."
                            " Pack it again, with a name for each or with the right one alone."
                        )
    except (BadZipFile, EOFError, zlib.error, RuntimeError) as error:  # the last for a password
        raise _damaged(path, error) from error
    return files


def is_hidden(name: str) -> bool:
    return name.startswith((".", "__MACOSX"))


def most_unpacked(packed: int) -> int:
    return max(MAX_PACKING * packed, _FREELY_UNPACKED)


def _damaged(path: Path, error: Exception) -> ValueError:
    return ValueError(f"{path}: it cannot be unpacked ({error}). Copy it again, or unpack it.")
