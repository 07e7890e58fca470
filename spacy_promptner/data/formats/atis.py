"""A sentence on each line, as `BOS words EOS`, a tab, and the tags: a form of ATIS."""

from collections.abc import Iterator

from ..records import Record
from ..source import Source
from .common.tags import TagReader, is_tag


def recognise(source: Source) -> bool:
    return 2 * sum(map(_is_sentence, source.sample)) >= len(source.sample) > 0


def read(source: Source) -> Iterator[Record]:
    reader, lines = TagReader(source), source.lines()
    starts = (i for i, (_, line) in enumerate(lines) if any(map(is_tag, _split(line)[1])))
    for place, line in source.skip_title(lines, next(starts, 0)):
        words, tags, is_marked = _split(line)
        has_ends = is_marked and len(tags) == len(words) + 2
        if has_ends:
            tags = tags[1:]
        if len(tags) == len(words) + 1 and (has_ends or not is_tag(tags[-1])):
            if tags.pop().upper() != "O":
                source.lose(place, "intents, which are not spans")
        elif len(tags) != len(words):
            raise source.error(
                place,
                f"it has {len(words)} words and {len(tags)} tags. Give the words, a tab, and a tag "
                "for each word, BOS and EOS included.",
            )
        if words:
            entities = reader.entities((place, tag) for tag in tags)
            yield Record(place=place, words=words, entities=entities)
    reader.finish()


def _split(line: str) -> tuple[list[str], list[str], bool]:
    """Give the words, the tags, and whether BOS and EOS stood round the words."""
    items = line.split()
    upper = [item.upper() for item in items]
    if upper[:1] == ["BOS"] and "EOS" in upper:
        end = len(upper) - 1 - upper[::-1].index("EOS")
        return items[1:end], items[end + 1 :], True
    words, _, tags = line.partition("\t")
    return words.split(), tags.split(), False


def _is_sentence(line: str) -> bool:
    words, tags, is_marked = _split(line)
    is_even = len(words) > 1 and len(tags) - len(words) in (0, 1) and line.strip().count("\t") == 1
    return (is_marked or is_even) and 2 * sum(map(is_tag, tags)) > len(tags)
