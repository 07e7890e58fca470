"""JSON values that follow one another, and the records of an array that is too long to hold."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from ..log import quote

_OPENS = re.compile(r"\s*\[\s*(\{|\]?\s*$)")
_NEXT = re.compile(r"[^\s\ufeff]")  # files that were joined may each have brought a BOM
_BREAKS = re.compile(r"[\r\n]+[ \t]*")
_BLOCK = 2**16


class Scanner:
    """A place in a text, which a file may continue.

    limit: No more of the file is read for a value that already has this many characters.
    """

    def __init__(self, text: str, file: IO[str] | None = None, limit: int = 0) -> None:
        self.text, self.start, self._file, self._limit = text, 0, file, limit

    def peek(self) -> str:
        """Move past any blanks, and give the next character. At the end there is none."""
        while not (found := _NEXT.search(self.text, self.start)):
            self.start = len(self.text)
            if not self._read_on():
                return ""
        self.start = found.start()
        return found[0]

    def take(self, decoder: json.JSONDecoder) -> tuple[Any, str]:
        """Move past a value, and give it with its text. Errors are the decoder's."""
        while True:
            try:
                value, end = decoder.raw_decode(self.text, self.start)
            except (ValueError, RecursionError):
                if not self._read_on():
                    raise
            else:
                typed = self.text[self.start : end]
                if end < len(self.text) or not self._read_on():  # a number may go on
                    self.start = end
                    return value, typed

    def _read_on(self) -> bool:
        size = len(self.text) - self.start
        if not (self._file and size < self._limit and (more := self._file.read(max(_BLOCK, size)))):
            return False
        self.text, self.start = self.text[self.start :] + more, 0
        return True


def opens_array(line: str) -> bool:
    """Whether a file's first line starts an array of records, or a record of several lines."""
    goes_on = line.endswith(("\n", "\r")) and line.rstrip().endswith(("[", "{", "},"))
    return goes_on or _OPENS.match(line) is not None


def read_array(file: IO[str], text: str, limit: int) -> Iterator[str]:
    """Yield each record as it was typed, on one line. text: What has been read of the file."""
    scanner, decoder, is_open = Scanner(text, file, limit), json.JSONDecoder(), False
    while mark := scanner.peek():
        if mark in ",]" or (mark == "[" and not is_open):
            is_open = is_open if mark == "," else mark == "["
            scanner.start += 1
            continue
        try:
            _, record = scanner.take(decoder)
        except (ValueError, RecursionError) as error:
            begun = scanner.text[scanner.start : scanner.start + 100]
            raise ValueError(
                f"the record {quote(begun)} is not JSON, or has over {limit:,} characters"
            ) from error
        yield _BREAKS.sub(" ", record)
    if is_open:
        raise ValueError("its array is not closed")
