"""Column files: a token on each line, with a tag for each level of nesting."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

from ...core.entities import Entity
from ...preprocess.sentences import guess_starts
from ..gold.punctuation import detach_punctuation
from ..log import quote
from ..records import Record
from ..source import Source
from .common.layout import check_layers, check_widths, find_layout
from .common.table import Row, choose_split, is_marker, read_rows
from .common.tags import TagReader

_ID = r"[ _.-]?(#|id|idx|index|key|name|no|nr|num|number)"
_SENTENCE_ID = re.compile(rf"sent(ence)?({_ID})?", re.IGNORECASE)
_TEXTS = "text|note|report|record|paper|abstract|post|tweet|message|email|page|case|patient|review"
_DOCUMENT_ID = re.compile(rf"(doc|document|file|article)({_ID})?|({_TEXTS}){_ID}", re.IGNORECASE)
_MANY_LONE_TOKENS = 8


def recognise(source: Source) -> bool:
    return not source.json and choose_split(source)[1] > 0.4


def read(source: Source) -> Iterator[Record]:
    """A blank line ends a sentence, and a -DOCSTART- line a document."""
    header, rows = read_rows(source)
    numbered = list(_sentences(header, rows))
    if not numbered:
        return
    sentences = [sentence for _, sentence in numbered]
    if len(sentences) >= _MANY_LONE_TOKENS and all(len(rows) == 1 for rows in sentences):
        raise source.error(
            sentences[0][0].place,
            "an empty line follows this and every other token, so it is not clear where the "
            "sentences end. Keep only the empty lines between sentences.",
        )
    layout, tags = find_layout(source, header, sentences), TagReader(source)
    needed = max(layout.token, min(layout.tags, default=1))
    layers = []
    for sentence in sentences:
        for place, cells in sentence:
            if len(cells) <= needed:
                raise source.error(
                    place,
                    f"expected a token and its tags, but found {quote(' '.join(cells))}. Give "
                    "every token a tag, which is O outside entities, or remove the line.",
                )
        columns = ([(p, c[i] if i < len(c) else "") for p, c in sentence] for i in layout.tags)
        layers.append(list(map(tags.entities, columns)))
    tags.finish()
    check_widths(source, layout, sentences)
    check_layers(source, layout, layers)
    records = [
        Record(
            place=sentence[0].place,
            words=[cells[layout.token] for _, cells in sentence],
            entities=[entity for entities in layer for entity in entities],
            document=document,
            word_places=[row.place for row in sentence],
        )
        for (document, sentence), layer in zip(numbered, layers, strict=True)
    ]
    has_breaks = len({document for document, _ in numbered}) < len(numbered)
    if has_breaks or _find(_SENTENCE_ID, header):
        yield from detach_punctuation(records, source)
        return
    for record in detach_punctuation(records, source, to_find_sentences=True):
        yield from _cut(record, source)


def _cut(record: Record, source: Source) -> Iterator[Record]:
    words, places = record.words or [], record.word_places or []
    entities = [Entity(*mention[:3]) for mention in record.entities]
    if len(cuts := _guess_cuts(words, entities)) > 1:
        what = "sentences that were told by their punctuation, for want of empty lines"
        source.note(record.place, what, len(cuts))
    by_part: list[list[Entity]] = [[] for _ in cuts]
    for start, end, label, _ in entities:
        i = bisect_right(cuts, start) - 1
        by_part[i].append(Entity(start - cuts[i], end - cuts[i], label))
    for (start, end), part in zip(pairwise([*cuts, len(words)]), by_part, strict=True):
        yield Record(
            place=places[start],
            words=words[start:end],
            entities=part,
            document=record.document,
            word_places=places[start:end],
        )


def _guess_cuts(words: list[str], entities: list[Entity]) -> list[int]:
    if all(word == word.lower() for word in words):
        words = [word.capitalize() for word in words]
    inside = {i for entity in entities for i in range(entity.start + 1, entity.end)}
    starts = guess_starts([word or "-" for word in words], abbreviations=False)  # for fingerprints
    return [i for i in starts if i not in inside]


def _find(name: re.Pattern[str], header: list[str]) -> list[int]:
    return [i for i, heading in enumerate(header) if name.fullmatch(heading)][:1]


def _without_stray_blanks(rows: list[Row], column: int) -> list[Row]:
    """Where the ids alone part the sentences, an empty row does not."""
    ids = ["".join(row.cells[column : column + 1]) if row.cells else None for row in rows]
    if any(first is not None and second and first != second for first, second in pairwise(ids)):
        return [row for row in rows if row.cells]
    return rows


def _sentences(header: list[str], rows: list[Row]) -> Iterator[tuple[str, list[Row]]]:
    """Yield each sentence after its document's name. A header may name columns of ids."""
    documents, sentences = _find(_DOCUMENT_ID, header), _find(_SENTENCE_ID, header)
    if sentences:
        rows = _without_stray_blanks(rows, sentences[0])
    n_markers, name, number = 0, "", ""
    sentence: list[Row] = []
    for row in [*rows, Row("", [])]:
        is_token = bool(row.cells) and not is_marker(row.cells)
        # A spreadsheet may give an id in its first row alone.
        new_name, new_number = (
            next((row.cells[i] for i in columns if is_token and i < len(row.cells)), "") or last
            for columns, last in ((documents, name), (sentences, number))
        )
        if sentence and (not is_token or (new_name, new_number) != (name, number)):
            yield f"document {name or n_markers}", sentence
            sentence = []
        name, number = new_name, new_number
        n_markers += is_marker(row.cells)
        if is_token:
            sentence.append(row)
