"""Character offsets as annotation tools count them, which is not always as Python does."""

import re
from bisect import bisect_right
from collections.abc import Callable
from typing import NamedTuple

from .records import Mention

# Tools escape line breaks, and respell or blank out quotes and brackets.
_IGNORED = re.compile(r"""\s+|\\n|["'`]|-[LR][RSC]B-""")
_BRACKETS = str.maketrans("", "", "()[]{}")
EMOJI = "[\U00010000-\U0010ffff]"
_LINE_FEED = r"(?<!\r)\n"


class Counting(NamedTuple):
    """One way to count: each match of the pattern is as wide as `width` says.

    is_common: Whether word boundaries are evidence enough, where no mention's text is given.
    """

    name: str
    pattern: str = "(?!)"
    width: Callable[[str], int] = len
    start_shift: int = 0
    end_shift: int = 0
    is_common: bool = False


_COUNTINGS = [
    Counting("an emoji as two characters", EMOJI, lambda _: 2, is_common=True),
    Counting("CRLF as one character", "\r\n", lambda _: 1, is_common=True),
    Counting("a line break as two characters", _LINE_FEED, lambda _: 2),
    Counting("from 1, or from a BOM", start_shift=1, end_shift=1),
    Counting("a BOM, and a line break as two characters", _LINE_FEED, lambda _: 2, 1, 1),
    Counting("no blanks at the end of a line", r"(?<![ \t])[ \t]++(?=\n)", lambda _: 0),
    Counting("an accent with its letter", "[\u0300-\u036f]", lambda _: 0),
    Counting("bytes", "[^\x00-\x7f]", lambda character: len(character.encode())),
    Counting("ends inclusively", end_shift=-1),
]


def same_text(found: str, repeated: str) -> bool:
    if found == repeated:
        return True
    if "B-" in found + repeated:
        found, repeated = found.translate(_BRACKETS), repeated.translate(_BRACKETS)
    return _IGNORED.sub("", found) == _IGNORED.sub("", repeated)


def recount(text: str, mentions: list[Mention]) -> tuple[list[Mention], str | None]:
    """RETURNS: The mentions in the counting that fits most, and its name unless it is Python's."""
    best, name = mentions, None
    most = sum(_fits(text, mention) for mention in mentions)
    is_repeated = all(mention.text is not None for mention in mentions)
    for counting in _COUNTINGS:
        if most == len(mentions):
            break
        if is_repeated or counting.is_common:
            moved = _move(text, mentions, counting)
            n_fit = sum(_fits(text, mention) for mention in moved)
            if n_fit > most and (is_repeated or n_fit == len(mentions)):
                best, name, most = moved, counting.name, n_fit
    return best, name


def _fits(text: str, mention: Mention) -> bool:
    start, end = mention.start, mention.end
    if not 0 <= start < end <= len(text):
        return False
    if mention.text is not None:
        return same_text(text[start:end], mention.text)
    edges = (text[i - 1 : i + 1] for i in (start, end) if 0 < i < len(text))
    return not (text[start].isspace() or any(map(str.isalnum, edges)))


def _move(text: str, mentions: list[Mention], counting: Counting) -> list[Mention]:
    ends, surplus = [], [0]
    for match in re.finditer(counting.pattern, text):
        surplus.append(surplus[-1] + counting.width(match[0]) - len(match[0]))
        ends.append(match.end() + surplus[-1])

    def move(offset: int) -> int:
        return offset - surplus[bisect_right(ends, offset)]

    return [
        m._replace(start=move(m.start - counting.start_shift), end=move(m.end - counting.end_shift))
        for m in mentions
    ]
