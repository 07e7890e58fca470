"""Column files: a token on each line, with a tag for each level of nesting."""

import re
from collections.abc import Iterator

from ..layout import find_layout
from ..log import quote
from ..records import Record
from ..source import Source
from ..table import Row, choose_split, is_marker, read_rows
from ..tags import TagReader

_SENTENCE_ID = re.compile(r"sent(ence)?[ _-]?(#|id|idx|index|no|nr|num|number)?", re.IGNORECASE)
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
    for document, sentence in numbered:
        for place, cells in sentence:
            if len(cells) <= needed:
                raise source.error(
                    place,
                    f"expected a token and its tags, but found {quote(' '.join(cells))}. Give "
                    "every token a tag, which is O outside entities, or remove the line.",
                )
        entities = []
        for i in layout.tags:
            entities += tags.entities((p, c[i] if i < len(c) else "") for p, c in sentence)
        words = [cells[layout.token] for _, cells in sentence]
        yield Record(place=sentence[0].place, words=words, entities=entities, document=document)
    tags.finish()


def _sentences(header: list[str], rows: list[Row]) -> Iterator[tuple[str, list[Row]]]:
    """Yield each sentence after the number of its document. A header may name a sentence id."""
    ids = [i for i, name in enumerate(header) if _SENTENCE_ID.fullmatch(name)]
    document, last_id = 0, ""
    sentence: list[Row] = []
    for row in [*rows, Row("", [])]:
        row_id = row.cells[ids[0]] if ids and ids[0] < len(row.cells) else ""
        is_token = bool(row.cells) and not is_marker(row.cells)
        if sentence and (not is_token or row_id not in ("", last_id)):
            yield f"document {document}", sentence
            sentence = []
        last_id = row_id or last_id
        document += is_marker(row.cells)
        if is_token:
            sentence.append(row)
