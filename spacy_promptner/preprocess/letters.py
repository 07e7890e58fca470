"""Exact characters as `letter_offsets`, on which two Docs of one text agree."""

from collections.abc import Iterable

import numpy
from spacy.tokens import Doc, Span

from ..core.entities import Entity
from ..core.offsets import exact_parts
from ..core.parts import read_entities
from .words import Bools, Ints, by_letters


def mark_spaces(text: str) -> Bools:
    """Say of each character whether it is whitespace."""
    return numpy.char.isspace(numpy.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<U1"))


def letters_before(doc: Doc) -> Ints:
    """Give the letter offset of each character, and of the end."""
    return numpy.append(0, (~mark_spaces(doc.text)).cumsum())


def lettered_entities(doc: Doc, key: str) -> list[Entity]:
    """Give an entity for each span of a group, in its order, with its exact letters."""
    return exactly(doc.spans.get(key, ()), by_letters(doc, read_entities(doc, key)))


def exactly(spans: Iterable[Span], entities: list[Entity]) -> list[Entity]:
    """Narrow the spans' entities, which count letters, where an edge falls inside a token."""
    narrowed, at = entities.copy(), None
    for i, span in enumerate(spans):
        if parts := exact_parts(span):
            at = letters_before(span.doc) if at is None else at
            narrowed[i] = Entity.from_parts(at[numpy.array(parts)].tolist(), span.label_)
    return narrowed
