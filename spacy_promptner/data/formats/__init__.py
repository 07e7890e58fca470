"""One module for each file format, and the registry that users add theirs to."""

from collections.abc import Iterable
from typing import Protocol

import catalogue

from ..records import Record
from ..source import Source
from . import (
    atis,
    bioc,
    brat,
    columns,
    conllu,
    dataturks,
    docbin,
    doccano,
    entity_mentions,
    genia_xml,
    gliner,
    huggingface,
    io_columns,
    label_studio,
    mit,
    prodigy,
    pubtator,
    spacy_json,
    spacy_pairs,
    span_rows,
    spert,
    three_line,
    w2ner,
    webanno,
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
    "bioc": bioc,
    "genia-xml": genia_xml,
    "spacy-pairs": spacy_pairs,
    "spacy-json": spacy_json,
    "dataturks": dataturks,
    "gliner": gliner,
    "entity-mentions": entity_mentions,
    "w2ner": w2ner,
    "spert": spert,
    "huggingface": huggingface,
    "label-studio": label_studio,
    "span-rows": span_rows,
    "prodigy": prodigy,
    "doccano": doccano,
    "webanno": webanno,
    "conllu": conllu,
    "pubtator": pubtator,
    "atis": atis,
    "mit": mit,
    "three-line": three_line.EXCLUSIVE,
    "three-line-inclusive": three_line.INCLUSIVE,
    "io-columns": io_columns,
    "columns": columns,
}
# In the others, a span's offsets are numbers in the file, which can be counted in several ways.
WITHOUT_OFFSETS = {"atis", "columns", "genia-xml", "huggingface", "mit", "w2ner"}
WITHOUT_OFFSETS |= {"conllu", "io-columns", "webanno"}
WITHOUT_OFFSETS |= {"gliner", "three-line", "three-line-inclusive"}  # whose name says how
# These read records, so that one file can have the keys of several.
OF_RECORDS = ["spacy-json", "dataturks", "gliner", "entity-mentions", "w2ner", "spert"]
OF_RECORDS += ["huggingface", "label-studio", "prodigy", "doccano"]
for _name, _format in _BUILT_IN.items():
    formats.register(_name, func=_format)


def known_formats() -> dict[str, Format]:
    """Give users' formats, and then ours. A class stands for an instance of it."""
    found = formats.get_all()
    names = [*(name for name in found if name not in _BUILT_IN), *_BUILT_IN]
    return {name: found[name]() if isinstance(found[name], type) else found[name] for name in names}
