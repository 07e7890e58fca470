"""Offsets as annotation tools and scripts count them, which is not always as Python does."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from ...core.entities import Bounds
from ..log import quote
from ..records import Mention, Record
from ..source import Source

# Tools escape line breaks, and respell or blank out quotes and brackets.
_IGNORED = re.compile(r"""\s+|\\n|["'`]|-[LR][RSC]B-""")
_BRACKETS = str.maketrans("", "", "()[]{}")
_DOTS = re.compile("[.\u2026]")
_LINE_FEED = r"(?<!\r)\n"


class Counting(NamedTuple):
    """One way to count: each match of the pattern is as wide as `width` says.

    flag: The value of --offsets that names it.
    """

    name: str
    flag: str | None = None
    pattern: str = "(?!)"
    width: Callable[[str], int] = len
    start_shift: int = 0
    end_shift: int = 0


_PLAIN = Counting("characters", "characters")
_UTF16 = Counting("an emoji as two characters", "utf-16", "[\U00010000-\U0010ffff]", lambda _: 2)
_CRLF = Counting("CRLF as one character", None, "\r\n", lambda _: 1)
_TOKENS = Counting("tokens", "tokens")
_COUNTINGS = [
    _UTF16,
    _CRLF,
    Counting("a line break as two characters", None, _LINE_FEED, lambda _: 2),
    Counting("from 1, or from a BOM", "from-1", start_shift=1, end_shift=1),
    Counting("a BOM, and a line break as two characters", None, _LINE_FEED, lambda _: 2, 1, 1),
    Counting("no blanks at the end of a line", None, r"(?<![ \t])[ \t]++(?=\n)", lambda _: 0),
    Counting("an accent with its letter", None, "[\u0300-\u036f]", lambda _: 0),
    Counting("bytes", "bytes", "[^\x00-\x7f\ud800-\udfff]", lambda text: len(text.encode())),
    Counting("ends inclusively", "inclusive", end_shift=-1),
    Counting("from 1, with inclusive ends", "from-1-inclusive", start_shift=1),
    _TOKENS,
]


def same_text(found: str, repeated: str) -> bool:
    if found == repeated:
        return True
    if "B-" in found + repeated:
        found, repeated = found.translate(_BRACKETS), repeated.translate(_BRACKETS)
    return _IGNORED.sub("", found) == _IGNORED.sub("", repeated)


def text_of(mention: Mention, units: str | list[str]) -> str:
    """Join its parts, given the text or the words that its offsets count."""
    pieces = (units[start:end] for start, end in mention.bounds)
    return " ".join(x if isinstance(x, str) else " ".join(x) for x in pieces)


def repeats_text(mention: Mention, units: str | list[str]) -> bool:
    """Whether the offsets give the text that the file repeats.

    For parts, that may be theirs in either order and with dots between them, or the whole span's.
    """
    repeated = str(mention.text)
    if not mention.parts:
        return same_text(text_of(mention, units), repeated)
    orders = (mention.parts, tuple(sorted(mention.parts)), ())
    texts = (text_of(mention._replace(parts=parts), units) for parts in orders)
    return any(same_text(_DOTS.sub("", text), _DOTS.sub("", repeated)) for text in texts)


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def from_utf16(text: str, mentions: list[Mention]) -> list[Mention]:
    """Recount mentions, and give them their texts so that no other counting is tried."""
    moved = _move(Record(place="", text=text, entities=mentions), _UTF16)
    return [mention._replace(text=text_of(mention, text)) for mention in moved]


def recount(records: Sequence[Record], source: Source) -> None:
    """Put a file's offsets in Python's counting, by --offsets or else by the file's evidence."""
    unchecked = []
    for record in records:
        record.entities = [Mention(*entity) for entity in record.entities]
        if record.text is not None and all(m[3] is not None for m in record.entities):
            _by_repeated_text(record, source)
        elif record.entities:
            unchecked.append(record)
    if flag := source.options.offsets:
        counting = next(each for each in (_PLAIN, *_COUNTINGS) if each.flag == flag)
        for record in unchecked:
            record.entities = _move(record, counting)
        return
    _check_token_ends([record for record in unchecked if record.text is None], source)
    texts = [record for record in unchecked if record.text is not None]
    for counting in (_UTF16, _CRLF):
        _by_word_boundaries(texts, counting, source)
    _check_boundaries(texts, source)


def _by_repeated_text(record: Record, source: Source) -> None:
    best, most = _PLAIN, _n_fitting(record, record.entities)
    for counting in _COUNTINGS:
        if most == len(record.entities):
            break
        if (n_fitting := _n_fitting(record, _move(record, counting))) > most:
            best, most = counting, n_fitting
    if best is not _PLAIN:
        _adjust(record, best, source)


def _by_word_boundaries(records: list[Record], counting: Counting, source: Source) -> None:
    """A record that fits one way alone is read that way. The others go with most of the file."""
    lead, undecided, unfit = 0, [], []
    for record in records:
        if not _surplus(record.text or "", counting)[0]:
            continue
        plain, moved = record.entities, _move(record, counting)
        if moved == plain:
            continue
        lead += _merit(record, moved) - _merit(record, plain)
        fits = [_n_fitting(record, mentions) == len(plain) for mentions in (plain, moved)]
        if fits == [False, True]:
            _adjust(record, counting, source)
        elif fits != [True, False]:
            undecided.append(record)
            unfit += [] if fits[0] else [record]
    if lead > 0:
        for record in undecided:
            _adjust(record, counting, source)
    elif not lead and unfit and counting.flag:
        raise source.error(
            unfit[0].place,
            "a span follows an emoji, which some tools count as two characters, and no word "
            "boundary shows whether this one did. Add --offsets utf-16 if the spans were made in "
            "a browser or in Java, and otherwise --offsets characters.",
        )


def _check_boundaries(records: list[Record], source: Source) -> None:
    """Stop if most spans cut a word, and nearly none would in another counting.

    To adjust would be a guess: in Korean, most names do end a character before their word.
    """
    unfit = [r for r in records if _n_fitting(r, r.entities) < len(r.entities)]
    for counting in _COUNTINGS if unfit else ():
        if counting.flag is None or counting is _UTF16:
            continue
        pairs = [(r, moved) for r in records if (moved := _move(r, counting)) != r.entities]
        n_spans = sum(len(moved) for _, moved in pairs)
        n_plain = sum(_n_fitting(record, record.entities) for record, _ in pairs)
        n_moved = sum(_n_fitting(record, moved) for record, moved in pairs)
        is_enough = n_spans > 1 or (counting is _TOKENS and any(r.words for r, _ in pairs))
        if is_enough and 2 * n_plain <= n_spans and n_moved >= 0.9 * n_spans:
            record, moved = next(p for p in pairs if _n_fitting(p[0], p[0].entities) < len(p[1]))
            i = next(i for i, m in enumerate(record.entities) if not _n_fitting(record, [m]))
            old, new = ((record.text or "")[m[0] : m[1]] for m in (record.entities[i], moved[i]))
            raise source.error(
                record.place,
                f"{n_spans - n_plain:,} of {n_spans:,} spans cut a word, as {quote(old)} does. If "
                f"the offsets count {counting.name}, that one is {quote(new)}. Add --offsets "
                f"{counting.flag} if they do, and otherwise --offsets characters.",
            )


def _check_token_ends(records: list[Record], source: Source) -> None:
    """With inclusive ends, an entity of one token starts and ends at the same number."""
    spans = [(record, mention) for record in records for mention in record.entities]
    empty = [record for record, mention in spans if mention[0] == mention[1]]
    if 10 * len(empty) > len(spans) and all(m[1] < len(r.words or ()) for r, m in spans):
        raise source.error(
            empty[0].place,
            f"{len(empty):,} of {len(spans):,} spans end where they start. If an end is the last "
            "token's number, add --offsets inclusive, and otherwise --offsets tokens.",
        )


def _adjust(record: Record, counting: Counting, source: Source) -> None:
    record.entities = _move(record, counting)
    source.note(record.place, f"texts whose offsets count {counting.name}, which were adjusted")


def _n_fitting(record: Record, mentions: Sequence[tuple]) -> int:
    return sum(_merit(record, [mention]) == 2 for mention in mentions)


def _merit(record: Record, mentions: Sequence[tuple]) -> int:
    """Count the edges that give the repeated text, or else lie at a word's boundary."""
    text, merit = record.text or "", 0
    for mention in (Mention(*each) for each in mentions):
        start, end = mention[:2]
        if not 0 <= start < end <= len(text):
            merit -= 1
        elif mention.text is not None:
            merit += 2 * repeats_text(mention, text)
        else:
            merit += not (
                text[start].isspace() or (start and text[start - 1 : start + 1].isalnum())
            )
            merit += not (end < len(text) and text[end - 1 : end + 1].isalnum())
    return merit


def _move(record: Record, counting: Counting) -> list[Mention]:
    mentions = [Mention(*entity) for entity in record.entities]
    if counting is _TOKENS and record.text is not None:
        return _from_tokens(record.text, record.words, mentions)
    ends, surplus = _surplus(record.text or "", counting)

    def move(start: int, end: int) -> Bounds:
        start, end = start - counting.start_shift, end - counting.end_shift
        return start - surplus[bisect_right(ends, start)], end - surplus[bisect_right(ends, end)]

    return [mention.moved(move) for mention in mentions]


@lru_cache(maxsize=len(_COUNTINGS))  # a task gives a record for each annotator, all with its text
def _surplus(text: str, counting: Counting) -> tuple[list[int], list[int]]:
    """Give the end of each match in that counting, and how far ahead the count is after each."""
    ends, surplus = [], [0]
    for match in re.finditer(counting.pattern, text):
        surplus.append(surplus[-1] + counting.width(match[0]) - len(match[0]))
        ends.append(match.end() + surplus[-1])
    return ends, surplus


@lru_cache(maxsize=1)
def _token_edges(text: str, words: tuple[str, ...]) -> tuple[list[int], list[int]]:
    starts, ends = [], [0]
    for word in words or text.split():
        starts.append(max(text.find(word, ends[-1]), ends[-1]))
        ends.append(starts[-1] + len(word))
    return starts, ends


def _from_tokens(text: str, words: list[str] | None, mentions: list[Mention]) -> list[Mention]:
    """Count the record's own tokens, or else what whitespace separates."""
    starts, ends = _token_edges(text, tuple(words or ()))

    def move(start: int, end: int) -> Bounds:
        if 0 <= start < end <= len(starts):
            return starts[start], ends[end]
        return start, max(end, len(text) + 1)  # which no text holds

    return [mention.moved(move) for mention in mentions]
