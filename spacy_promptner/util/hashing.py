"""Identifying files by their content, wherever they are."""

import hashlib
from pathlib import Path


def hash_files(path: Path, left_out: tuple[str, ...] = (".",)) -> str:
    """Hash a file, or those in a folder. Stored jobs and caches are found by the result.

    left_out: How the names of the files and folders begin that do not count.
    """
    digest = hashlib.sha256()
    for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
        if not any(part.startswith(left_out) for part in file.relative_to(path).parts):
            with file.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()
