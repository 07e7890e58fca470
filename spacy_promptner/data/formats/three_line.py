"""Blocks of tokens, parts of speech and `start,end LABEL|...` lines, as GENIA and ACE come.

Some copies have no parts of speech, and some count their ends inclusively.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from ..log import quote
from ..records import Mention, Record
from ..source import Line, Source
from .common.table import choose_split

# The offsets of a mention's head may follow its own.
_ITEM = re.compile(r"\s*(\d{1,9}), ?(\d{1,9})(?:,\d+,\d+)?\s+(\S+)\s*")
_THOUSANDS = re.compile(r"\s*[1-9]\d{0,2},0\d\d\s")  # "1,000 men" is text, and no span
_ENOUGH_SPANS = 20


@dataclass(frozen=True)
class ThreeLine:
    inclusive: bool

    def recognise(self, source: Source) -> bool:
        # In a column file, the token 1,000 and its tag look like a span.
        if not any(map(_items, source.sample)) or choose_split(source)[1] > 0.7:
            return False
        return _is_inclusive(Source(source.path, archive=source.archive)) == self.inclusive

    def read(self, source: Source) -> Iterator[Record]:
        for record, _ in _parse(source):
            record.entities = [
                Mention(*m)._replace(end=m[1] + self.inclusive) for m in record.entities
            ]
            yield record


EXCLUSIVE, INCLUSIVE = ThreeLine(inclusive=False), ThreeLine(inclusive=True)


def _items(line: str) -> list[re.Match[str]]:
    """Give the spans of a line, or none if it is not a line of spans."""
    matches = [_ITEM.fullmatch(item) for item in line.strip().rstrip("|").split("|")]
    return [match for match in matches if match] if all(matches) else []


def _is_inclusive(source: Source) -> bool:
    """A span of one word shows it, and so does one that ends a sentence."""
    spans, has_tags = [], False
    for record, is_tagged in _parse(source):
        spans += [(m[0], m[1], len(record.words or ())) for m in record.entities]
        has_tags |= is_tagged
    if any(end == n_words for _, end, n_words in spans):
        return False
    if any(start == end for start, end, _ in spans):
        return True
    if has_tags or len(spans) >= _ENOUGH_SPANS:
        return False
    raise source.error(
        "",
        "its offsets do not show whether a span includes the word at its end. If it does, add "
        "--format three-line-inclusive, and otherwise --format three-line.",
    )


def _parse(source: Source) -> Iterator[tuple[Record, bool]]:
    """Yield each sentence with its offsets as written, and whether it has parts of speech."""
    groups = groupby(source.lines(), key=lambda line: bool(line[1].strip()))
    blocks = [list(lines) for is_text, lines in groups if is_text]
    n_tagged = sum(len(_above_spans(block)) > 1 for block in blocks[1:] or blocks)
    height = 2 if 2 * n_tagged >= len(blocks[1:] or blocks) else 1
    for i, block in enumerate(blocks):
        above = _above_spans(block)
        spans = block[len(above) :]
        is_whole_above = height == 2 and _is_sentence(above[:2], 2) and above[1][1].isupper()
        if i == 0 and not (is_whole_above or _is_sentence(above, height)):
            is_whole = not spans and not _is_sentence(above[-height:], height)
            above = source.skip_title(above, len(above) if is_whole else len(above) - height)
            if not above:
                continue
        if not _is_sentence(above, height):
            place, line = above[min(height, len(above) - 1)]
            layout = "its tokens, as many parts of speech" if height == 2 else "its tokens"
            raise source.error(
                place,
                f"{quote(line)} does not fit here. Give each sentence a line with {layout}, a "
                "line such as '0,2 PER|4,5 LOC', and only then an empty line.",
            )
        mentions = [
            Mention(int(item[1]), int(item[2]), item[3], place=place)
            for place, line in spans
            for item in _items(line)
        ]
        yield Record(place=above[0][0], words=above[0][1].split(), entities=mentions), height == 2


def _above_spans(block: list[Line]) -> list[Line]:
    return block[:-1] if len(block) > 1 and _items(block[-1][1]) else block


def _is_sentence(lines: list[Line], height: int) -> bool:
    if len(lines) != height or (_items(lines[0][1]) and not _THOUSANDS.match(lines[0][1])):
        return False
    tokens, speech = lines[0][1], lines[-1][1]
    surplus = abs(len(tokens.split()) - len(speech.split()))
    return surplus <= (2 if speech.isupper() else 0)  # a token with a space in it has one tag
