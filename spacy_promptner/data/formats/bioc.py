"""BioC XML: documents of passages or sentences, whose offsets run on through the document."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from xml.etree.ElementTree import Element, TreeBuilder

from ..gold.offsets import repeats_text
from ..io.xml_files import XmlParser
from ..log import quote
from ..records import Mention, Record
from ..source import Source


def recognise(source: Source) -> bool:
    return bool(re.search(rb"<collection[\s>]", source.data[:2000])) and b"<passage" in source.data


def read(source: Source) -> Iterator[Record]:
    XmlParser(source).feed(builder := TreeBuilder())
    for number, document in enumerate(builder.close().iter("document"), 1):
        name = f"document {(document.findtext('id') or '').strip() or number}"
        yield from _read_document(source, name, document)
        if n_relations := len(list(document.iter("relation"))):
            source.lose(name, "relations and events, which are not spans", n_relations)


def _read_document(source: Source, name: str, document: Element) -> Iterator[Record]:
    """Yield a record for each passage with a text of its own, and for each sentence of the rest."""
    units = [
        unit
        for passage in document.iter("passage")
        for unit in ([passage] if passage.findtext("text") else passage.iter("sentence"))
    ]
    starts = [_number(source, name, unit.findtext("offset", "0")) for unit in units]
    owners = {x: i for i, unit in enumerate(units) for x in unit.iter("annotation")}
    found: list[list[Mention]] = [[] for _ in units]
    for annotation in document.iter("annotation"):
        place = f"{name}, annotation {annotation.get('id', '')}".strip()
        parts = [_bounds(source, place, x) for x in annotation.iter("location")]
        i = owners.get(annotation, bisect_right(starts, min(parts)[0]) - 1 if parts else -1)
        if not parts or i < 0:
            source.lose(place, "annotations that are not on a passage's text")
            continue
        base = starts[i] if starts[i] <= min(parts)[0] else 0  # some count within the passage
        infons = {x.get("key", "").lower(): x.text for x in annotation.iter("infon")}
        label, text = infons.get("type") or "", annotation.findtext("text") or None
        mention = Mention.from_parts([(a - base, b - base) for a, b in parts], label, text, place)
        passages = {bisect_right(starts, start) for start, _ in parts}
        if len(passages) > 1 and not (
            text and repeats_text(mention, units[i].findtext("text", ""))
        ):
            source.lose(place, "entities with parts in several passages")
        else:
            found[i].append(mention)
    for unit, start, mentions in zip(units, starts, found, strict=True):
        place, text = f"{name}, offset {start}", unit.findtext("text", "")
        yield Record(place=place, text=text, entities=mentions, document=name)


def _bounds(source: Source, place: str, location: Element) -> tuple[int, int]:
    start, length = (_number(source, place, location.get(x, "")) for x in ("offset", "length"))
    return start, start + length


def _number(source: Source, place: str, text: str) -> int:
    if not re.fullmatch(r"\s*\d{1,12}\s*", text):
        raise source.error(place, f"the offset or length {quote(text)} is no number. Correct it.")
    return int(text)
