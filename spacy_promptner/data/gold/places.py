"""Where in its file a part of a Doc is."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from operator import itemgetter

from spacy.tokens import Doc

from ...preprocess.words import get_words, word_offsets
from ..records import LINES, PLACE, RECORDS, Record

_LINE = re.compile(r"(^|, )line (\d+)$")
_LETTERS = itemgetter(0)


def line_jumps(record: Record) -> list[tuple[int, int]]:
    """For each word that is not on the next line, give the letters before it and its line."""
    jumps, n_letters, expected = [], 0, None
    for word, place in zip(record.words or (), record.word_places or (), strict=False):
        line = int(place.removeprefix("line "))
        jumps += [(n_letters, line)] * (line != expected)
        n_letters, expected = n_letters + len("".join(word.split())), line + 1
    return jumps


def locator(doc: Doc) -> Callable[[int], str]:
    """Give a function from a count of the Doc's letters, as in `letter_offsets`, to a place."""
    own = 0, str(doc.user_data.get(PLACE, "")), doc.user_data.get(LINES)
    records, words, offsets = doc.user_data.get(RECORDS, [own]), get_words(doc), word_offsets(doc)
    breaks = [match.start() for match in re.finditer("\n", doc.text)]

    def locate(offset: int) -> str:
        i = bisect_right(offsets, offset) - 1
        before, place, jumps = records[bisect_right(records, offset, key=_LETTERS) - 1]
        if jumps:
            start, line = jumps[bisect_right(jumps, offset - before, key=_LETTERS) - 1]
            return f"{_LINE.sub('', place)}, line {line + i - bisect_left(offsets, before + start)}"
        first = bisect_left(offsets, before)
        start = words[first].idx if first else 0
        if n_breaks := bisect_left(breaks, words[i].idx) - bisect_left(breaks, start):
            return f"{place}, line {n_breaks + 1} of the text"
        return f"{place}, character {words[i].idx - start + 1}" if i > first else place

    return locate
