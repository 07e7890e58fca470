"""Where in its file a part of a Doc is."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable

from spacy.tokens import Doc

from ...preprocess.words import get_words, word_offsets
from ..records import LINES, PLACE, Record

_LINE = re.compile(r"(^|, )line (\d+)$")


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
    place, jumps = str(doc.user_data.get(PLACE, "")), doc.user_data.get(LINES)
    words = get_words(doc)
    offsets, starts = word_offsets(doc), [start for start, _ in jumps or ()]
    breaks = [match.start() for match in re.finditer("\n", doc.text)]

    def locate(offset: int) -> str:
        i = bisect_right(offsets, offset) - 1
        if jumps:
            start, line = jumps[bisect_right(starts, offset) - 1]
            return f"{_LINE.sub('', place)}, line {line + i - bisect_left(offsets, start)}"
        if n_breaks := bisect_left(breaks, words[i].idx):
            return f"{place}, line {n_breaks + 1} of the text"
        return f"{place}, character {words[i].idx + 1}" if i else place

    return locate
