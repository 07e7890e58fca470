"""GENIA's term corpus: XML in which `<cons>` elements nest inside each `<sentence>`."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from ...entities import Annotated, Entity


def read_genia_xml(path: Path) -> Iterator[Annotated]:
    """Split at whitespace and at every tag, and label each term with its `sem` as written.

    Inner terms come before the terms around them. A `<cons>` without `sem` is a fragment of
    a coordination, not a term.
    """
    try:
        root = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise ValueError(f"{path} is not well-formed XML: {error}. Fetch it again.") from error
    for sentence in root.iter("sentence"):
        record = Annotated([], [])
        _collect(sentence, record)
        yield record


def _collect(element: ElementTree.Element, record: Annotated) -> None:
    start = len(record.words)
    record.words.extend((element.text or "").split())
    for child in element:
        _collect(child, record)
        record.words.extend((child.tail or "").split())
    label = element.get("sem")
    if element.tag == "cons" and label and start < len(record.words):
        record.entities.append(Entity(start, len(record.words), label))
