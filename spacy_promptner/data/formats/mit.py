"""A sentence on each line, as `word:TAG word:TAG <=> intent`: a form of the MIT corpora."""

import re
from collections.abc import Iterator

from ..log import quote
from ..records import Record
from ..source import Source
from .common.tags import TagReader

_ITEM = re.compile(r"(.+?):(O|[BIESLUM][-_].+)", re.IGNORECASE)  # a word may hold a colon


def recognise(source: Source) -> bool:
    return 2 * sum(map(_is_sentence, source.sample)) >= len(source.sample) > 0


def read(source: Source) -> Iterator[Record]:
    reader, lines = TagReader(source), source.lines()
    starts = (i for i, (_, line) in enumerate(lines) if any(map(_ITEM.fullmatch, line.split())))
    for place, line in source.skip_title(lines, next(starts, 0)):
        items, intent = _split(line)
        words, tags = [], []
        for item in items:
            match = _ITEM.fullmatch(item)
            if not match:
                raise source.error(
                    place, f"{quote(item)} has no tag. Write each word as word:O or word:B-LABEL."
                )
            words.append(match[1])
            tags.append((place, match[2]))
        if intent not in ([], ["<NULL>"]):
            source.lose(place, "intents, which are not spans")
        if words:
            yield Record(place=place, words=words, entities=reader.entities(tags))
    reader.finish()


def _split(line: str) -> tuple[list[str], list[str]]:
    """Give the items before the arrow, and after it."""
    items = line.split()
    arrow = items.index("<=>") if "<=>" in items else len(items)
    return items[:arrow], items[arrow + 1 :]


def _is_sentence(line: str) -> bool:
    items, _ = _split(line)
    return 2 * sum(bool(_ITEM.fullmatch(item)) for item in items) > len(items)
