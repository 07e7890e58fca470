"""Given spans: a model types the words that they touch, and they keep their own characters."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Self

import numpy
from spacy.tokens import Doc

from ..core.decoding import Candidates, as_spans
from ..core.entities import Bounds
from ..preprocess.batch import Batch
from ..preprocess.gold import WordFinder
from ..preprocess.view import View
from ..preprocess.words import Words


@dataclass(frozen=True)
class GivenBatch(Batch):
    """exact: For each row of `given`, the Doc's number and the characters of the spans on it."""

    exact: dict[Bounds, list[tuple[int, int, int]]] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        docs: list[Doc],
        spans: Sequence[list[Bounds]],
        labels: Sequence[str],
        reads_glue: bool,
        view: View,
    ) -> Self:
        """spans: The characters of each Doc's. A Doc keeps the furniture that a span lies in."""
        batch = cls.read(docs, labels, reads_glue, view)
        each, is_reread, first = batch.words.each_doc(), False, 0
        exact: dict[Bounds, list[tuple[int, int, int]]] = {}
        for k, (doc, own) in enumerate(zip(docs, spans, strict=True)):
            touched = _touched(each[k], own)
            if hidden := [x for x, at in zip(own, touched, strict=True) if x[0] < x[1] and not at]:
                fuller = view.keeping(*_kinds_at(view, doc, hidden))
                each[k], is_reread = cls.read([doc], labels, reads_glue, fuller).words, True
                touched = _touched(each[k], own)
            for span, at in zip(own, touched, strict=True):
                if at:
                    exact.setdefault((first + at.start, first + at.stop), []).append((k, *span))
            first += len(each[k])
        words = Words.join(each) if is_reread else batch.words
        return replace(batch, words=words, given=as_spans(exact), exact=exact)

    def as_given(self, found: Candidates) -> tuple[Batch, Candidates]:
        """Give a candidate for each given span.

        Where one's edge is not a word's, the words become the stretches between all the edges.
        These have only their places, and no text.
        """
        places = self.words.characters.tolist()
        if all(
            (start, end) == (places[i][0], places[j - 1][1])
            for (i, j), own in self.exact.items()
            for _, start, end in own
        ):
            return self, found
        edges: list[set[int]] = [set() for _ in self.docs]
        for k, start, end in (span for own in self.exact.values() for span in own):
            edges[k].update((start, end))
        stretches = [list(pairwise(sorted(own))) for own in edges]
        bounds = [0, *accumulate(map(len, stretches))]
        at = [{x: i for i, x in enumerate(sorted(own), bounds[k])} for k, own in enumerate(edges)]
        rows = [
            (row, at[k][start], at[k][end])
            for row, (i, j) in enumerate(found.spans.tolist())
            for k, start, end in self.exact[i, j]
        ]
        table, blank = numpy.array(rows, "int64").reshape(-1, 3), numpy.zeros(bounds[-1], "int64")
        words = Words(
            hashes=blank.view("uint64"),
            tokens=blank,
            starts=blank[:0],
            bounds=numpy.array(bounds),
            whitespace=blank,
            token_bounds=self.words.token_bounds,
            stores=(),
            characters=as_spans(stretch for own in stretches for stretch in own),
        )
        return Batch(self.docs, words, self.labels), found.take(table[:, 0])._replace(
            spans=table[:, 1:]
        )


def without_whitespace(text: str, start: int, end: int) -> Bounds:
    rest = text[start:end].lstrip()
    return end - len(rest), end - len(rest) + len(rest.rstrip())


def _touched(words: Words, spans: list[Bounds]) -> list[range]:
    finder = WordFinder(words.characters)
    return [finder.touched(*span) for span in spans]


def _kinds_at(view: View, doc: Doc, spans: list[Bounds]) -> set[str]:
    is_inside = numpy.zeros(len(doc.text), "bool")
    for start, end in spans:
        is_inside[start:end] = True
    return {mark.kind for mark in view.marks(doc) if is_inside[mark.start : mark.end].any()}
