"""One file of a corpus, as a reader sees it."""

import gzip
import re
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Any

from .json_values import parse_values
from .log import Log, quote
from .options import UNSETTLED, ReadOptions

MAX_BYTES = 2**30
_SAMPLE_CHARACTERS = 200_000
_SAMPLE_LINES = 200
_TITLE_LINES = 5

Line = tuple[str, str]


class NotTextError(ValueError):
    pass


@dataclass
class Source:
    """A file's text, and the way to report on it. A `place` is such as "line 12"."""

    path: Path
    log: Log = field(default_factory=Log)
    options: ReadOptions = UNSETTLED

    @cached_property
    def data(self) -> bytes:
        """The file's bytes, unpacked if its name ends in .gz."""
        try:
            with (gzip.open if self._is_gzipped else open)(self.path, "rb") as file:
                data = file.read(MAX_BYTES + 1)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise self.error("", f"it cannot be unpacked ({error}). Copy it again.") from error
        if len(data) > MAX_BYTES:
            raise self.error("", "it is over the limit of 1 GiB. Split it into a folder of files.")
        return bytes(data)

    @cached_property
    def text(self) -> str:
        """UTF-8 with or without a BOM. Any line ending becomes a line feed."""
        try:
            return TextIOWrapper(BytesIO(self.data), encoding="utf-8-sig").read()
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise NotTextError(
                f"{self.path}, line {line}: this is not UTF-8 text. Save the file again as UTF-8, "
                "or unpack it if it is an archive."
            ) from error

    def lose(self, place: str, reason: str, count: int = 1) -> None:
        """Count something that is not kept. The reason is a plural: "discontinuous spans"."""
        self.log.lost[reason].add(self.at(place), count)

    def note(self, place: str, what: str, count: int = 1) -> None:
        self.log.noted[what].add(self.at(place), count)

    def error(self, place: str, problem: str) -> ValueError:
        return ValueError(f"{self.at(place)}: {problem}")

    def at(self, place: str) -> str:
        return f"{self.path}, {place}" if place else str(self.path)

    @property
    def suffix(self) -> str:
        return self._unpacked.suffix.lower()

    def beside(self, name: str) -> "Source | None":
        """Find a file that belongs with this one. In the name, {} stands for this one's stem."""
        name = name.format(self._unpacked.stem)
        upper = str(Path(name).with_suffix(Path(name).suffix.upper()))
        for path in map(self.path.with_name, (name, f"{name}.gz", upper)):
            if path.is_file():
                return Source(path, self.log, self.options)
        return None

    def claim(self) -> "Source":
        """Mark the file as read, so that a walk through its folder passes over it."""
        self.log.files.add(self.path)
        return self

    @cached_property
    def sample(self) -> list[str]:
        """The first lines that are not blank, to recognise a format by."""
        lines = self.text[:_SAMPLE_CHARACTERS].split("\n")
        return [line for line in lines if line.strip()][:_SAMPLE_LINES]

    def lines(self) -> list[Line]:
        """RETURNS: Each line's place and text, without the BOMs of files that were joined."""
        lines = re.sub(r"\n\ufeff(?=\S)", "\n", self.text).split("\n")
        return [(f"line {i}", line) for i, line in enumerate(lines, 1)]

    def skip_title(self, lines: list[Line], first: int) -> list[Line]:
        """Leave out what precedes the first line of data, if it is short enough for a title."""
        title = [(place, line) for place, line in lines[:first] if line.strip()]
        if len(title) > _TITLE_LINES:
            return lines
        for place, line in title:
            self.lose(f"{place}: {quote(line)}", "lines above the data, taken for a title")
        return lines[first:]

    @cached_property
    def json(self) -> list[tuple[str, Any]]:
        """Each record and its place. A file that is not meant as JSON has none."""
        try:
            return parse_values(self.text, self.suffix)
        except NotTextError:
            raise
        except ValueError as error:
            raise self.error(*error.args) from error

    @property
    def _is_gzipped(self) -> bool:
        return self.path.suffix.lower() == ".gz"

    @property
    def _unpacked(self) -> Path:
        return self.path.with_suffix("") if self._is_gzipped else self.path
