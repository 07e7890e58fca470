"""A long Doc in parts, each with its annotations."""

from bisect import bisect_right
from itertools import pairwise
from typing import Any

import numpy
from spacy.attrs import HEAD
from spacy.tokens import Doc, Span

from ...preprocess.whitespace import WRAPS
from ...preprocess.words import after_wraps, read_words
from ..records import LINES, RECORDS


def split_doc(doc: Doc, max_length: int) -> list[Doc]:
    """Cut a Doc between sentences where possible, and never inside a span or an entity."""
    if not max_length or len(doc) <= max_length:
        return [doc] if len(doc) else []
    return cut_doc(doc, _find_cuts(doc, max_length))


def cut_doc(doc: Doc, cuts: list[int]) -> list[Doc]:
    """Cut a Doc between each two of the `cuts`, which run from 0 to its length.

    `Span.as_doc` would lose the span groups, and go through the whole Doc for every part.
    """
    if len(cuts) == 2:
        return [doc]
    attrs: list[int | str] = list(doc._get_array_attrs())
    array: Any = doc.to_array(attrs)
    parts = []
    for start, end in pairwise(cuts):
        rows = array[start:end]
        heads = rows[:, attrs.index(HEAD)]
        places = heads.astype("int64") + numpy.arange(end - start)
        heads[(places < 0) | (places >= end - start)] = 0  # a head in another part leaves a root
        tokens = doc[start:end]
        spaces = [bool(token.whitespace_) for token in tokens]
        part = Doc(doc.vocab, [token.text for token in tokens], spaces).from_array(attrs, rows)
        part.has_unknown_spaces = doc.has_unknown_spaces
        part.cats = dict(doc.cats)
        for key in doc.spans:
            part.spans[key] = []
        parts.append(part)
    for key, group in doc.spans.items():
        for span in group:
            i = bisect_right(cuts, span.start, hi=len(parts)) - 1
            start, end = span.start - cuts[i], span.end - cuts[i]
            moved = Span(parts[i], start, end, span.label, kb_id=span.kb_id, span_id=span.id)
            parts[i].spans[key].append(moved)
    _share_user_data(doc, parts, [doc[i].idx for i in cuts[:-1]])
    wraps: list[list[int]] = [[] for _ in parts]
    for word in after_wraps(doc):
        i = bisect_right(cuts, word.i) - 1
        wraps[i].append(word.idx - doc[cuts[i]].idx)
    for part, own in zip(parts, wraps, strict=True):
        if any(token.is_space for token in part):
            part.user_data[WRAPS] = own
    return parts


def _share_user_data(doc: Doc, parts: list[Doc], offsets: list[int]) -> None:
    """Give a token's or a span's extension value to its part, and any other value to all."""
    for key, value in doc.user_data.items():
        match key:
            case ("._.", name, int(start), end):
                i = bisect_right(offsets, start) - 1
                place = (start - offsets[i], end and end - offsets[i])
                parts[i].user_data["._.", name, *place] = value
            case _:
                counts_from_start = key in (LINES, RECORDS)
                for part in parts[:1] if counts_from_start else parts:
                    part.user_data[key] = value


def _find_cuts(doc: Doc, max_length: int) -> list[int]:
    inside = numpy.zeros(len(doc) + 1, dtype=bool)
    for spans in (doc.ents, *doc.spans.values()):
        for span in spans:
            inside[span.start + 1 : span.end] = True
    words = read_words(doc)
    sentences = {*words.tokens[words.starts[1:]].tolist(), len(doc)}
    cuts, boundary = [0], 0
    for i in range(1, len(doc) + 1):
        if inside[i]:
            continue
        # A sentence may run over, but a text with no boundaries must be cut somewhere.
        if i in sentences or i - boundary >= (4 if doc[i - 1].whitespace_ else 5) * max_length:
            if i - cuts[-1] > max_length and boundary > cuts[-1]:
                cuts.append(boundary)
            boundary = i
    return [*cuts, len(doc)]
