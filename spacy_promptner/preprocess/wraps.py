"""Which line breaks only wrap prose, by how full the lines are and how they start and end."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from ..core.scripts import UNSPACED, columns

_PAGE_WIDTHS = range(40, 201)  # at which full lines need no other sign of prose
_USUAL_WIDTHS = range(20, 201)  # at which one such sign is enough
_LEAST_WIDTH = 10
_NEARBY = 8  # the lines on each side that show the width
_LEAST_FILL, _USUAL_FILL = 0.75, 0.9  # of a full line in a proportional font

_MARGIN = re.compile(r"^(?:\s*+>)++\s*+")
_ITEM = re.compile(r"([*\u2022\u2023\u25aa\u25cf\u25e6]|\d{1,2}[.)]|\(?[a-z]\)|#{1,6})\s")
_DASHES = ("- ", "-\t", "\u2013 ", "\u2013\t")
_HEADINGS = ("# ", "##")
_WORD = re.compile(r"[^\W\d_]++(?![\w@=/:]|\.\w)")
_BROKEN = re.compile(r"[^\W\d_][-\u2010\xad\ufffe]")
_CLOSED = re.compile(r"([.!?:;\u2014\u2026\u3002\uff01\uff1a\uff1b\uff1f]|--)\W*$")
_DANGLING = tuple(
    f" {word}"
    for words in ("a an the its of to in at by for from with", "Mr Mrs Ms Dr Mr. Mrs. Ms. Dr.")
    for word in words.split()
)
_INNER_STOP = re.compile(r"[.!?](?<=[^\W\dA-Z]{2}.)\W? +\W?[A-Z]")


@dataclass(slots=True)
class _Line:
    """A line that is not blank.

    number: Its place among all lines.
    text: It, without the indent and the `>` marks that `whole` has. depth: How many marks.
    flows: The words on both sides of its break show that a sentence goes on.
    width: That of the longest line round it.
    fill: The share of the width that it would take with the next word. Above 1, it is full.
    """

    number: int
    whole: str
    text: str
    depth: int
    following: str = ""
    flows: bool = False
    width: int = 0
    fill: float = 0
    is_wrapped: bool = False


def find_wraps(texts: Sequence[str]) -> Iterator[int]:
    """Index the lines that carry on an earlier one."""
    for lines, is_double in _blocks(texts):
        for line, following in pairwise(lines):
            line.following, line.flows = following.text, _flows(line.text, following.text)
        may_be_page = not is_double and any(2 * len(x.whole) >= _PAGE_WIDTHS[0] for x in lines)
        if not (may_be_page or any(line.flows for line in lines)):
            continue
        _measure(lines)
        if may_be_page:
            _wrap_page(lines)
        for is_filled, run in groupby(lines, lambda line: line.fill > _LEAST_FILL):
            if is_filled:
                _wrap_prose(list(run))
        for line, following in pairwise(lines):
            if line.is_wrapped or _breaks_word(line):
                yield from range(line.number + 1, following.number + 1)


def _blocks(texts: Sequence[str]) -> Iterator[tuple[list[_Line], bool]]:
    """Give each paragraph, and each run of lone lines that may be double-spaced, with a flag."""
    lone: list[_Line] = []
    for lines in _paragraphs(texts):
        line = lines[0]
        if lone and (len(lines) > 1 or not _follows(lone[-1], line, 2)):
            yield lone, True
            lone = []
        if len(lines) > 1:
            yield lines, False
        else:
            lone.append(line)
    yield lone, True


def _paragraphs(texts: Sequence[str]) -> Iterator[list[_Line]]:
    lines: list[_Line] = []
    for number, whole in enumerate(map(str.rstrip, texts)):
        text, depth = whole.lstrip(), 0
        if text[:1] == ">":
            text = _MARGIN.sub("", text)
            depth = whole.count(">") - text.count(">")
        if text:
            line = _Line(number, whole, text, depth)
            if lines and not _follows(lines[-1], line, 1):
                yield lines
                lines = []
            lines.append(line)
    if lines:
        yield lines


def _follows(first: _Line, second: _Line, n_breaks: int) -> bool:
    return second.number == first.number + n_breaks and second.depth == first.depth


def _flows(line: str, following: str) -> bool:
    if line.endswith(_DANGLING):
        return True
    if following[0].isupper() or not _WORD.match(following):
        return not line[-1].isalnum() and bool(_BROKEN.match(line[-2:]))
    # Chinese has no capitals that would tell clauses, each on its own line, from prose.
    return not _is_closed(line) and line[-1] != "\uff0c"


def _is_closed(line: str) -> bool:
    return not line[-1].isalnum() and bool(_CLOSED.search(line[-20:]))


def _breaks_word(line: _Line) -> bool:
    return line.flows and bool(_BROKEN.match(line.text[-2:])) and line.following[0].islower()


def _measure(lines: Sequence[_Line]) -> None:
    """Say how full each line is. One that ends an item, a heading or a row counts as empty."""
    lengths = [columns(line.whole) for line in lines]
    words = [_first_word(line.text) for line in lines]
    # A long word alone, such as a URL, overflows the width.
    widths = [n * (word != x.text) for n, word, x in zip(lengths, words, lines, strict=True)]
    in_list = False  # or else a dash that opens a line may be prose
    for i, line in enumerate(lines[:-1]):
        text, following = line.text, line.following
        in_list = in_list or text.startswith(_DASHES)
        opens_item = _ITEM.match(following) or (in_list and following.startswith(_DASHES))
        if not (opens_item or text.startswith(_HEADINGS) or (_is_row(text) and _is_row(following))):
            line.width = max(widths[i - _NEARBY if i > _NEARBY else 0 : i + _NEARBY + 1]) or 1
            line.fill = (lengths[i] + 1 + columns(words[i + 1])) / line.width


def _first_word(text: str) -> str:
    return text[0] if UNSPACED.match(text) else text.split(maxsplit=1)[0]


def _is_row(text: str) -> bool:
    return "\t" in text or "   " in text or " | " in text or text[0] == "|"


def _wrap_page(lines: Sequence[_Line]) -> None:
    """Wide lines that are full are wrapped, whatever their words."""
    is_full = [False, *(line.fill > 1 and line.width in _PAGE_WIDTHS for line in lines)]
    for i, line in enumerate(lines):
        if is_full[i + 1]:
            line.is_wrapped = is_full[i] or is_full[i + 2] or not _is_in_list(lines, i)


def _is_in_list(lines: Sequence[_Line], i: int) -> bool:
    """The longest line of a list is full too, but the short ones round it are not sentences."""
    following = lines[i].following
    if following[0].islower() and _WORD.match(following):
        return False
    follows_item = i > 0 and lines[i - 1].text[-1].isalnum()
    is_item = not _is_closed(following) or following[-1] in ";\uff1b"
    return follows_item + (i + 2 < len(lines)) + is_item > 1


def _wrap_prose(run: list[_Line]) -> None:
    """Lines that are about full are wrapped if they read as sentences."""
    if all(line.is_wrapped for line in run) or not _reads_as_prose(run):
        return
    if not _is_closed(run[-1].following):  # a signature or a list may have come after it
        while not run[-1].flows:
            run.pop()
    is_ragged, goes_on = any(line.flows and line.fill <= 1 for line in run), False
    for line in run:
        text = line.text
        is_heading = not goes_on and (text.istitle() or text.isupper())
        is_initial = text[-3:-2] == " " and text[-2].isupper()
        is_open = line.flows or is_initial or line.following[0].islower() or not _is_closed(text)
        is_full = line.fill > 1 or (is_open and (is_ragged or goes_on))
        line.is_wrapped |= line.flows or (is_full and not is_heading)
        goes_on = line.is_wrapped and is_open


def _reads_as_prose(run: Sequence[_Line]) -> bool:
    """The items of a list start alike and end alike. The lines of a sentence do not."""
    width, fills = max(line.width for line in run), [line.fill for line in run if line.flows]
    is_usual = width in _USUAL_WIDTHS and max(fills, default=0) > _USUAL_FILL
    if width < _LEAST_WIDTH or len(fills) < max(1 if is_usual else 3, len(run) / 3):
        return False
    if len(run) > len(fills) == 1 and run[0].text.endswith(_DANGLING):  # it may lead into a list
        return False
    n_ends = (not run[0].text[0].islower()) + _is_closed(run[-1].following)
    signs = (line.text.endswith(_DANGLING) or _INNER_STOP.search(line.text) for line in run)
    return n_ends == 2 or n_ends + sum(map(bool, signs)) > 1
