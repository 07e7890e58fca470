"""One module for each file format, and the registry that users add theirs to."""

from collections.abc import Iterable
from typing import Protocol

import catalogue

from ..records import Record
from ..source import Source
from . import (
    atis,
    brat,
    columns,
    docbin,
    doccano,
    entity_mentions,
    genia_xml,
    huggingface,
    label_studio,
    mit,
    prodigy,
    pubtator,
    spert,
    three_line,
    w2ner,
)


class Format(Protocol):
    """A module, or any other object, with these two functions."""

    def recognise(self, source: Source) -> bool: ...

    def read(self, source: Source) -> Iterable[Record]: ...


formats = catalogue.create("spacy_promptner", "formats", entry_points=True)

# A file gets the first that recognises it, so the loosest come last.
_BUILT_IN = {
    "docbin": docbin,
    "brat": brat,
    "genia-xml": genia_xml,
    "entity-mentions": entity_mentions,
    "w2ner": w2ner,
    "spert": spert,
    "huggingface": huggingface,
    "label-studio": label_studio,
    "prodigy": prodigy,
    "doccano": doccano,
    "pubtator": pubtator,
    "atis": atis,
    "mit": mit,
    "three-line": three_line.EXCLUSIVE,
    "three-line-inclusive": three_line.INCLUSIVE,
    "columns": columns,
}
# In the others, a span's offsets are numbers in the file, which can be counted in several ways.
WITHOUT_OFFSETS = {"atis", "columns", "genia-xml", "huggingface", "mit", "w2ner"}
WITHOUT_OFFSETS |= {"three-line", "three-line-inclusive"}  # whose name says how
for _name, _format in _BUILT_IN.items():
    formats.register(_name, func=_format)


def known_formats() -> dict[str, Format]:
    """Give users' formats, and then ours. A class stands for an instance of it."""
    found = formats.get_all()
    names = [*(name for name in found if name not in _BUILT_IN), *_BUILT_IN]
    return {name: found[name]() if isinstance(found[name], type) else found[name] for name in names}
