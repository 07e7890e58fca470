"""Text from a file, for every reader."""

from pathlib import Path


def read_text(path: Path) -> str:
    """Read UTF-8 with or without a BOM. Any line ending becomes a line feed."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(
            f"{path} is not UTF-8 text (see byte {error.start}). Save it again as UTF-8."
        ) from error
