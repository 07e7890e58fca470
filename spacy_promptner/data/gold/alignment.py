"""A record's entities on its tokens: checked, and with a count of whatever that changes."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from heapq import heappop, heappush
from itertools import accumulate, pairwise

from ...core.details import Details
from ...core.entities import Bounds, Entity, in_order
from ..log import quote
from ..records import MAX_CHARACTERS, MAX_NESTING, Annotated, Mention, Record
from ..source import Source, Sourced
from .details import place_details
from .limits import corpus_problem, tokenizer_problem
from .offsets import repeats_text, text_of

MISMATCH = "spans whose offsets do not give the text that the file repeats"

Tokenize = Callable[[str], Iterable[str]]

_SURROGATE = re.compile("[\ud800-\udfff]")


def align(record: Record, source: Source, tokenize: Tokenize = str.split) -> Annotated:
    """Put a record's entities on its words. If it has none, `tokenize` splits its text."""
    mentions = [Mention(*entity) for entity in record.entities]
    mentions = [m if m.place else m._replace(place=record.place) for m in mentions]
    words = record.words or []
    text = " ".join(words) if record.text is None else record.text
    check_limits(source, record.place, len(text), mentions)
    if _SURROGATE.search(text + "".join(str(mention.label) for mention in mentions)):
        raise source.error(
            record.place, "the text has half of a surrogate pair, such as a cut emoji. Remove it."
        )
    if record.text is None:
        return _on_words(words, mentions, source, record)
    if record.words is None and (problem := tokenizer_problem(text)):
        raise source.error(record.place, f"the text is past a limit, with {problem}")
    mentions = list(_trimmed(text, _checked(mentions, source, text), source))
    cuts = _find_tokens(text, tokenize(text) if record.words is None else words, source, record)
    for mention in mentions:
        if not all(cuts.issuperset(part) for part in mention.bounds):
            shown = _shown(mention, text_of(mention, text))
            source.note(shown, "spans that cut a token, and stay as marked")
    cuts.update(offset for mention in mentions for part in mention.bounds for offset in part)
    words, spaces, starts = _cut(text, sorted(cuts))
    moved = (
        m.moved(lambda a, b: (bisect_left(starts, a), bisect_left(starts, b))) for m in mentions
    )
    sentences = record.sentences and [bisect_left(starts, start) for start in record.sentences]
    entities, details = _distinct(moved, source, record)
    return Annotated(words, entities, spaces, sentences, details)


def check_corpus(texts: list[Sourced]) -> list[Sourced]:
    """Stop before the tokenizer begins, if all the texts together would hold it up."""
    if found := corpus_problem(["" if x.words else x.text or "" for _, x in texts]):
        source, record = texts[found[0]]
        raise source.error(record.place, f"the text is past a limit, with {found[1]}")
    return texts


def check_limits(source: Source, place: str, n_characters: int, spans: Iterable[tuple]) -> None:
    if n_characters > MAX_CHARACTERS:
        raise source.error(
            place,
            f"the text has {n_characters:,} characters, and the limit is {MAX_CHARACTERS:,}. "
            "Split it into several.",
        )
    ends: list[int] = []
    for start, end in sorted(span[:2] for span in spans):
        while ends and ends[0] <= start:
            heappop(ends)
        heappush(ends, end)
        if len(ends) > MAX_NESTING:
            raise source.error(
                place,
                f"over {MAX_NESTING} entities overlap at offset {start}, which is the limit. "
                "Remove the surplus ones.",
            )


def _on_words(
    words: list[str], mentions: list[Mention], source: Source, record: Record
) -> Annotated:
    mentions = list(_checked(mentions, source, words))
    if not all(words):
        source.lose(record.place, "empty tokens", words.count(""))
        before = list(accumulate(map(bool, words), initial=0))
        mentions = [m.moved(lambda start, end: (before[start], before[end])) for m in mentions]
        words = [word for word in words if word]
    entities, details = _distinct(mentions, source, record)
    return Annotated(words, entities, details=details)


def _checked(mentions: list[Mention], source: Source, units: str | list[str]) -> Iterator[Mention]:
    """Yield the mentions that have a label and the right text. `units` is what offsets count."""
    for mention in mentions:
        label, repeated, place = mention.label, mention.text, str(mention.place)
        for start, end in (x for x in mention.bounds if not 0 <= x[0] <= x[1] <= len(units)):
            unit = "characters" if isinstance(units, str) else "tokens"
            raise source.error(
                place,
                f"{start} to {end} is not a span of the text, which has {len(units)} {unit}. "
                "Correct the offsets, or restore the text that was annotated.",
            )
        if not (label is None or isinstance(label, str)):
            raise source.error(place, f"the label {quote(label)} is not a string. Give its name.")
        found = text_of(mention, units)
        source.log.n_checked += repeated is not None
        if repeated is not None and not repeats_text(mention, units):
            source.lose(f"{_shown(mention, found)} for {quote(repeated)}", MISMATCH)
        elif not found.strip():
            source.lose(place, "spans that hold no text")
        elif not (label and label.strip()):
            source.lose(_shown(mention, found), "spans without a label")
        else:
            yield mention._replace(label=label.strip())


def _trimmed(text: str, mentions: Iterable[Mention], source: Source) -> Iterator[Mention]:
    for mention in mentions:
        if (found := text_of(mention, text)) != found.strip():
            source.note(_shown(mention, found), "spans with whitespace at an edge, which was cut")
        parts = trim(mention, text).parts
        yield Mention.from_parts(parts, mention.label, mention.text, mention.place, mention.id)


def trim(mention: Mention, text: str) -> Entity:
    """Cut the whitespace off each part, and join the parts that only whitespace keeps apart."""

    def inner(start: int, end: int) -> Bounds:
        found = text[start:end]
        start += len(found) - len(found.lstrip())
        return start, start + len(found.strip())

    entity = Entity.from_parts(mention.moved(inner).bounds, str(mention.label).strip())
    return entity._replace(gaps=tuple(gap for gap in entity.gaps if text[slice(*gap)].strip()))


def _find_tokens(text: str, words: Iterable[str], source: Source, record: Record) -> set[int]:
    """Give the offsets between tokens. Text that no word covers is cut at whitespace."""
    cuts, end = {0, len(text)}, 0

    def cut_gap(until: int) -> None:
        for match in re.finditer(r"\S+", text[end:until]):
            cuts.update((end + match.start(), end + match.end()))

    for word in filter(None, map(str.strip, words)):
        start = text.find(word, end)
        if start < 0:
            raise source.error(
                record.place,
                f"the token {quote(word)} is not in the text after character {end}. Give tokens "
                "that spell the text, or leave them out.",
            )
        cut_gap(start)
        end = start + len(word)
        cuts.update((start, end))
    cut_gap(len(text))
    return cuts


def _cut(text: str, cuts: list[int]) -> tuple[list[str], list[bool], list[int]]:
    """Give tokens that spell the text in spaCy's way, their spaces, and their starts."""
    words: list[str] = []
    spaces: list[bool] = []
    starts = []
    for start, end in pairwise(cuts):
        if words and text[start] == " " and text[start:end].isspace():
            spaces[-1] = True
            start += 1
        if start < end:
            words.append(text[start:end])
            spaces.append(False)
            starts.append(start)
    return words, spaces, starts


def _distinct(
    mentions: Iterable[Mention], source: Source, record: Record
) -> tuple[list[Entity], Details]:
    entities: dict[Entity, None] = {}
    kept = []
    for mention in mentions:
        entity = Entity.from_parts(mention.bounds, mention.label)
        if entity in entities:
            source.lose(str(mention.place), "repeats of a span with the same label")
        entities[entity] = None
        kept.append((mention.id, entity))
    return in_order(entities), place_details(record, kept, source)


def _shown(mention: Mention, found: str) -> str:
    return f"{mention.place}: {quote(found)}"
