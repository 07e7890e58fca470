"""The records of a JSON file that does not hold one on each line, read as a stream."""

import json
import re
from collections.abc import Iterator
from typing import IO

from ..data.log import quote

_OPENS = re.compile(r"\s*\[\s*(\{|\]?\s*$)")
_BETWEEN = re.compile(r"[\s,\]\ufeff]*")
_BREAKS = re.compile(r"[\r\n]+[ \t]*")
_BLOCK = 2**16


def opens_array(line: str) -> bool:
    """Whether a file's first line starts an array of records, or a record of several lines."""
    goes_on = line.endswith(("\n", "\r")) and line.rstrip().endswith(("[", "{", "},"))
    return goes_on or _OPENS.match(line) is not None


def read_array(file: IO[str], text: str, limit: int) -> Iterator[str]:
    """Yield each record as it was typed, on one line. text: What has been read of the file."""
    decoder, start, is_open, is_read = json.JSONDecoder(), 0, False, False
    while True:
        gap = _BETWEEN.match(text, start)
        assert gap is not None
        start, is_open = gap.end(), is_open and "]" not in gap[0]
        if text.startswith("[", start) and not is_open:
            start, is_open = start + 1, True
            continue
        try:
            end = decoder.raw_decode(text, start)[1]
        except (ValueError, RecursionError):
            end = None
        if end is not None and (end < len(text) or is_read):
            yield _BREAKS.sub(" ", text[start:end])
            start = end
        elif not is_read and len(text) - start < limit:
            more = file.read(max(_BLOCK, len(text) - start))
            text, start, is_read = text[start:] + more, 0, not more
        elif start < len(text):
            raise ValueError(
                f"the record {quote(text[start : start + 100])} is not JSON, or has over "
                f"{limit:,} characters"
            )
        elif is_open:
            raise ValueError("its array is not closed")
        else:
            return
