"""A Doc as the models see it: its words, without whitespace tokens, in sentences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, compress
from operator import attrgetter
from typing import NamedTuple, Self

import numpy
from numpy.typing import NDArray
from spacy.attrs import IDX, IS_SPACE, LENGTH, ORTH, SENT_START, SPACY
from spacy.strings import StringStore
from spacy.tokens import Doc, Token

from ..core.entities import Entity
from .lexicon import Lexicon, texts_of
from .sentences import clues_of, mark_starts
from .whitespace import LINE_END, NOTHING, SPACE, WRAP, read_whitespace

Ints = NDArray[numpy.int64]
Bools = NDArray[numpy.bool_]

STOP = -1
"""In `Words.cells`, a full stop that the text lacks, which has no characters."""

_COLUMNS = [ORTH, IS_SPACE, SENT_START, SPACY, IDX, LENGTH]
_NO_TOKENS = numpy.zeros((0, len(_COLUMNS)), "uint64")
_N_LETTERS = Lexicon[int]()


class Distinct(NamedTuple):
    """hashes: Those of the distinct words, in rising order. rows (words): Each word's place."""

    hashes: list[int]
    rows: Ints


class Places(NamedTuple):
    """characters (words, 2): Where each starts and ends. bounds: Those before each Doc."""

    characters: Ints
    bounds: Ints


@dataclass(eq=False)
class Words:
    """The words of one or more Docs, numbered through all of them.

    Like its Docs, it is of no use after the `memory_zone` in which they were made.

    hashes: spaCy's hash of each one's text.
    tokens: The one that each starts in, among the Docs' tokens. Several may share one.
    starts: Those that open a sentence, by the Doc's own boundaries or else by a guess, or follow
        a line's end. A wrong guess costs some context, but spans may cross a boundary.
    bounds: The words before each Doc, and after the last.
    whitespace: What precedes each, as `whitespace.py` numbers it.
    token_bounds: Likewise the tokens, with those that are whitespace.
    stores: The strings of the Docs' vocabs.
    characters (words, 2): Where each starts and ends in the text of its own Doc.
    cells: If a Doc has cells or blocks, that of each word. No span may run from one into another.
    """

    hashes: NDArray[numpy.uint64]
    tokens: Ints
    starts: Ints
    bounds: Ints
    whitespace: Ints
    token_bounds: Ints
    stores: tuple[StringStore, ...]
    characters: Ints
    cells: Ints | None = None

    def __len__(self) -> int:
        return len(self.hashes)

    @cached_property
    def distinct(self) -> Distinct:
        order = self.hashes.argsort()  # for one sentence, `numpy.unique` takes twice as long
        rising, is_new = self.hashes[order], numpy.empty(len(order), "bool")
        is_new[:1], is_new[1:] = True, rising[1:] != rising[:-1]
        hashes = rising[is_new]
        is_new[:1] = False
        rows = numpy.empty_like(order)
        rows[order] = is_new.cumsum()
        return Distinct(hashes.tolist(), rows)

    @cached_property
    def texts(self) -> list[str]:
        hashes, rows = self.distinct
        return list(map(texts_of(hashes, self.stores).__getitem__, rows.tolist()))

    def between(self, first: int, end: int) -> "Words":
        """Take a section of one Doc. It opens a sentence, and its `tokens` count from the Doc's."""
        inner = self.starts[
            self.starts.searchsorted(first, "right") : self.starts.searchsorted(end)
        ]
        return Words(
            hashes=self.hashes[first:end],
            tokens=self.tokens[first:end],
            starts=numpy.append(0, inner - first)[: end - first],
            bounds=numpy.array([0, end - first]),
            whitespace=self.whitespace[first:end],
            token_bounds=self.token_bounds,
            stores=self.stores,
            characters=self.characters[first:end],
            cells=None if self.cells is None else self.cells[first:end],
        )

    def of_docs(self, first: int, end: int) -> "Words":
        """Give what reading some of the Docs alone would."""
        a, b, before = self.bounds[first], self.bounds[end], self.token_bounds[first]
        return Words(
            hashes=self.hashes[a:b],
            tokens=self.tokens[a:b] - before,
            starts=self.starts[slice(*self.starts.searchsorted([a, b]))] - a,
            bounds=self.bounds[first : end + 1] - a,
            whitespace=self.whitespace[a:b],
            token_bounds=self.token_bounds[first : end + 1] - before,
            stores=self.stores,
            characters=self.characters[a:b],
            cells=None if self.cells is None else self.cells[a:b],
        )

    def each_doc(self) -> list["Words"]:
        return [self.of_docs(k, k + 1) for k in range(len(self.bounds) - 1)]

    def places(self) -> Places:
        """Number the characters through all the Docs, giving each the room of the longest."""
        bounds = numpy.arange(len(self.bounds)) * (self.characters.max(initial=0) + 1)
        shifts = bounds[:-1].repeat(self.bounds[1:] - self.bounds[:-1])
        return Places(self.characters + shifts[:, None], bounds)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> "Words":
        """Give what reading all their Docs at once would, in new arrays."""
        if not parts:
            return read_words()

        def shifted(arrays: list[Ints], shifts: list[int]) -> Ints:
            return numpy.concatenate(arrays) + numpy.repeat(shifts[:-1], list(map(len, arrays)))

        n_words = [0, *accumulate(len(x.hashes) for x in parts)]
        n_tokens = [0, *accumulate(int(x.token_bounds[-1]) for x in parts)]
        cells = [numpy.zeros_like(x.tokens) if x.cells is None else x.cells for x in parts]
        return cls(
            hashes=numpy.concatenate([x.hashes for x in parts]),
            tokens=shifted([x.tokens for x in parts], n_tokens),
            starts=shifted([x.starts for x in parts], n_words),
            bounds=numpy.append(0, shifted([x.bounds[1:] for x in parts], n_words)),
            whitespace=numpy.concatenate([x.whitespace for x in parts]),
            token_bounds=numpy.append(0, shifted([x.token_bounds[1:] for x in parts], n_tokens)),
            stores=tuple({id(store): store for x in parts for store in x.stores}.values()),
            characters=numpy.concatenate([x.characters for x in parts]),
            cells=None if all(x.cells is None for x in parts) else numpy.concatenate(cells),
        )


def get_words(doc: Doc) -> list[Token]:
    return [token for token in doc if not token.is_space]


def read_words(*docs: Doc, by_line: bool = True, parsed: bool = True) -> Words:
    """Describe the words of all the Docs at once, with no Python for each word.

    by_line: If false, a sentence runs on through a line's end, however the text is laid out.
        Saved fingerprints are of these sentences, so their rules must stay as they are.
    parsed: If false, the sentences of a Doc that has a parse are guessed all the same.
    """
    tables = [doc.to_array(_COLUMNS) for doc in docs]
    table = numpy.concatenate([_NO_TOKENS, *tables])
    orths, is_space, boundaries, has_space = table.T[:4]
    edges = numpy.array([0, *accumulate(map(len, tables))])
    tokens = (is_space == 0).nonzero()[0]
    bounds = tokens.searchsorted(edges)
    is_first = mark_places(bounds, len(tokens))
    whitespace = numpy.empty_like(tokens)
    whitespace[1:] = numpy.where(has_space[tokens[:-1]], SPACE, NOTHING)
    whitespace[is_first] = SPACE
    stores = tuple(vocab.strings for vocab in dict.fromkeys(map(attrgetter("vocab"), docs)))
    characters = table[tokens, 4:].view("int64")
    characters[:, 1] += characters[:, 0]
    words = Words(orths[tokens], tokens, bounds[:0], bounds, whitespace, edges, stores, characters)

    is_known = is_first.copy()
    if len(tokens) < len(orths):
        is_known[_read_lines(docs, edges, words, by_line)] = True
    opens = guess_sentences(words, is_known, abbreviations=by_line)
    boundaries[mark_places(edges, len(orths))] = (
        0  # a Doc's first token opens a sentence in any case
    )
    if len(annotated := boundaries.nonzero()[0]):
        has_own = numpy.diff(annotated.searchsorted(edges)) > 0
        if not parsed:
            has_own &= list(map(has_sentences, docs))
        has_own = has_own.repeat(numpy.diff(bounds))
        is_marked = mark_places(tokens.searchsorted((boundaries == 1).nonzero()[0]), len(tokens))
        opens = numpy.where(has_own, is_marked | (is_known if by_line else is_first), opens)
    return open_sentences(words, opens)


def has_sentences(doc: Doc) -> bool:
    """Whether it has boundaries that are not a parser's, which would differ by pipeline."""
    return len(doc) > 1 and doc.has_annotation("SENT_START") and not doc.has_annotation("DEP")


def guess_sentences(words: Words, is_known: Bools, *, abbreviations: bool = True) -> Bools:
    """Mark the words that open a sentence. is_known: True on those that are sure to."""
    clues = clues_of(words.distinct.hashes, words.stores).take(words.distinct.rows, 0)
    is_first = mark_places(words.bounds, len(words))
    return mark_starts(
        clues, is_first, is_known, words.whitespace == NOTHING, abbreviations=abbreviations
    )


def open_sentences(words: Words, opens: Bools) -> Words:
    """Set the starts. A sentence reads the same in a text without spaces as it does alone."""
    words.starts = starts = opens.nonzero()[0]
    if len(glued := starts[words.whitespace[starts] == NOTHING]):
        touches = words.characters[glued, 0] == words.characters[glued - 1, 1]
        words.whitespace[glued] = numpy.where(touches, SPACE, WRAP)
    return words


def mark_places(places: Ints, size: int) -> Bools:
    """Make a mask of some places, which may include the one past the end."""
    mask = numpy.zeros(size + 1, "bool")
    mask[places] = True
    return mask[:size]


def _read_lines(docs: Sequence[Doc], edges: Ints, words: Words, by_line: bool) -> list[int]:
    """Fill in what whitespace tokens stand for, and index the words that they make a start.

    edges: The tokens before each Doc, and after the last.
    by_line: If false, only a blank line does that.
    """
    after = (numpy.diff(words.tokens) > 1).nonzero()[0] + 1
    owners = words.bounds.searchsorted(after, "right") - 1
    starts = []
    for k in set(owners[after > words.bounds[owners]].tolist()):
        doc, (first, end) = docs[k], words.bounds[k : k + 2].tolist()
        tokens, kinds = words.tokens[first:end] - edges[k], words.whitespace[first:end]
        read_whitespace(doc, tokens, kinds)
        if by_line:
            starts += (first + (kinds == LINE_END).nonzero()[0]).tolist()
        else:
            gaps = ((numpy.diff(tokens) > 1).nonzero()[0] + 1).tolist()
            starts += [first + i for i in gaps if doc[int(tokens[i]) - 1].text.count("\n") > 1]
    return starts


def after_wraps(doc: Doc) -> list[Token]:
    """List the words that follow a line break in wrapped prose."""
    words = read_words(doc)
    after_whitespace = numpy.diff(words.tokens, prepend=words.tokens[:1]) > 1
    is_wrap = after_whitespace & numpy.isin(words.whitespace, (WRAP, NOTHING))
    return [doc[i] for i in words.tokens[is_wrap].tolist()]


def letter_offsets(doc: Doc) -> list[int]:
    """Count the characters before each token and after the last, whitespace aside.

    Two Docs of one text agree on these offsets however they are tokenised and spaced.
    """
    return [0, *accumulate(_letter_counts(doc))]


def word_offsets(doc: Doc) -> list[int]:
    """Give the `letter_offsets` of the words alone."""
    return [0, *accumulate(compress(_letter_counts(doc), (doc.to_array(IS_SPACE) == 0).tolist()))]


def _letter_counts(doc: Doc) -> list[int]:
    def count(texts: list[str]) -> list[int]:
        return [sum(map(len, text.split())) for text in texts]

    return _N_LETTERS.look_up(doc.to_array(ORTH).tolist(), [doc.vocab.strings], count)


def by_letters(doc: Doc, entities: Iterable[Entity]) -> list[Entity]:
    """Express entities, whose offsets count tokens, in `letter_offsets`."""
    offsets = letter_offsets(doc)
    return [entity.moved(offsets.__getitem__) for entity in entities]
