"""Entities by their exact characters, on a Doc whose tokens may be coarser.

A span whose edge falls inside a token covers that token, and its id says which characters are
meant. So two entities in one token differ, and whatever saves or moves a span takes that along.
"""

import re
from collections.abc import Iterable

from spacy.tokens import Doc, Span

from .entities import Bounds, Entity
from .parts import EXACT_ID, make_spans, own_id, read_entities

_EXACT = re.compile(EXACT_ID + r"((?:\d+-\d+ )+)of (\d+)$")


def entity_offsets(span: Span) -> Bounds:
    """Give the characters at which an entity, or a part of one, starts and ends."""
    start, end = span.start_char, span.end_char
    if not (span.id and _EXACT.search(own_id(span))):
        return start, end
    covers = (x for group in span.doc.spans.values() for x in group if x.id == span.id)
    parts = exact_parts(span) or [
        part
        for cover in covers
        for part in exact_parts(cover)
        if start <= part[0] and part[1] <= end
    ]
    return (parts[0][0], parts[-1][1]) if parts else (start, end)


def exact_parts(span: Span) -> list[Bounds]:
    """List the characters of an entity's parts, if any of them starts or ends inside a token."""
    match = _EXACT.search(own_id(span)) if span.id else None
    if not match or int(match[2]) != span.end_char - (first := span.start_char):
        return []
    return [(first + int(a), first + int(b)) for a, b in re.findall(r"(\d+)-(\d+)", match[1])]


def exact_entity(span: Span, on_tokens: Entity) -> Entity:
    """Count an entity in characters, given its span and its tokens."""
    if parts := exact_parts(span):
        return Entity.from_parts(parts, on_tokens.label)
    if not on_tokens.gaps and on_tokens[:2] == (span.start, span.end):
        return Entity(span.start_char, span.end_char, on_tokens.label)
    doc = span.doc
    return on_tokens.moved(lambda i: doc[i].idx, lambda i: doc[:i].end_char)


def exact_entities(doc: Doc, key: str) -> list[Entity]:
    """Give an entity for each span of a group, in its order. Offsets count characters."""
    return list(map(exact_entity, doc.spans.get(key, ()), read_entities(doc, key)))


def covering_span(doc: Doc, entity: Entity) -> Span:
    """Make the span of a contiguous entity, whose offsets count characters."""
    start, end, label, _ = entity
    span = doc.char_span(start, end, label, alignment_mode="expand")
    assert span is not None
    if span.start_char != start or span.end_char != end:
        span.id_ = _described(entity, span)
    return span


def spans_at(doc: Doc, key: str, entities: Iterable[Entity]) -> tuple[list[Span], list[Span]]:
    """Do as `make_spans`, for entities whose offsets count characters."""
    entities = list(entities)
    spans = [covering_span(doc, entity) for entity in entities]
    rows = [i for i, entity in enumerate(entities) if entity.gaps]
    if not rows:
        return spans, []
    on_tokens = [_on_tokens(doc, entities[i]) for i in rows]
    covers, parts = make_spans(doc, key, on_tokens)
    names = {}
    for i, cover, own in zip(rows, covers, on_tokens, strict=True):
        if exact_entity(cover, own) != entities[i]:
            name = f"{cover.id_} {_described(entities[i], cover)}".strip()
            names[cover.id], cover.id_ = name, name
        spans[i] = cover
    for part in (part for part in parts if part.id in names):
        part.id_ = names[part.id]
    return spans, parts


def _on_tokens(doc: Doc, entity: Entity) -> Entity:
    spans = (covering_span(doc, Entity(*part, entity.label)) for part in entity.parts)
    return Entity.from_parts(((span.start, span.end) for span in spans), entity.label)


def _described(entity: Entity, span: Span) -> str:
    """Count from the span's start, so that this holds in a Doc that is cut or joined to others."""
    first = span.start_char
    parts = " ".join(f"{start - first}-{end - first}" for start, end in entity.parts)
    return f"{EXACT_ID}{parts} of {span.end_char - first}"
