"""One Doc's words, cut further than its tokens and without its furniture."""

from collections.abc import Sequence
from dataclasses import replace

import numpy
from spacy.attrs import IDX
from spacy.tokens import Doc

from .furniture import Mark
from .letters import mark_spaces
from .whitespace import LINE_END, NOTHING, SPACE, TAB, WRAPS
from .word_rules import WordRules
from .words import (
    STOP,
    Bools,
    Ints,
    Words,
    guess_sentences,
    has_sentences,
    mark_places,
    open_sentences,
    read_words,
)

_CLOSED = frozenset(".!?:;\"'\u2026\u2019\u201d\u3002\uff01\uff1f")


def edit(doc: Doc, text: str, marks: list[Mark], doubted: Ints, rules: WordRules) -> Words | None:
    """Give the Doc's words, unless they are just its tokens.

    doubted (tokens, 2): The characters of those that the rules may cut.
    """
    if not (marks or len(doubted)):
        return None
    is_space, tokens = mark_spaces(text), doc.to_array(IDX).astype("int64")
    opens = numpy.zeros(len(text) + 1, "bool")
    opens[tokens] = True
    before = opens[:-1] & ~is_space
    opens[_cuts(text, is_space, marks, doubted, rules)] = True
    opens[1:] |= is_space
    opens = opens[:-1] & ~is_space
    if all(mark.effect == "cut" for mark in marks) and (opens == before).all():
        return None
    words = _without(read_words(_retokenized(doc, text, is_space, opens)), text, marks)
    words.tokens = (tokens.searchsorted(words.characters[:, 0], "right") - 1).clip(0)
    words.token_bounds = numpy.array([0, len(doc)])
    is_known = words.whitespace == LINE_END
    is_known[words.starts] = True
    if has_sentences(doc):
        given = [token.idx for token in doc if token.is_sent_start]
        firsts = words.characters[:, 1].searchsorted(given, "right")
        return open_sentences(words, is_known | mark_places(firsts, len(words)))
    return open_sentences(words, guess_sentences(words, is_known))


def _cuts(text: str, is_space: Bools, marks: list[Mark], doubted: Ints, rules: WordRules) -> Ints:
    """The rules read each doubted run between spaces whole, and what lies between marks alone."""
    runs = numpy.diff(is_space, prepend=True, append=True).nonzero()[0].reshape(-1, 2)
    edges = numpy.array([edge for mark in marks for edge in mark[:2]], "int64")
    hyphens = numpy.array([mark.start - 1 for mark in marks if mark.effect == "glue"], "int64")
    edges = numpy.union1d(edges, hyphens)
    every = numpy.union1d(runs, edges)
    pieces = numpy.c_[every[:-1], every[1:]]
    is_left_out = _left_out(marks, len(text))
    pieces = pieces[numpy.isin(pieces, edges).any(1) & ~(is_space | is_left_out)[pieces[:, 0]]]
    firsts = runs[:, 0].searchsorted(doubted[:, 0], "right") - 1
    ranges = zip(
        firsts.clip(0).tolist(), runs[:, 0].searchsorted(doubted[:, 1]).tolist(), strict=True
    )
    whole = runs[sorted({i for first, end in ranges for i in range(first, end)})]
    return numpy.r_[edges, rules.cuts(text, [*whole.tolist(), *pieces.tolist()])]


def _left_out(marks: Sequence[Mark], size: int) -> Bools:
    mask = numpy.zeros(size, "bool")
    for start, end, _, effect in marks:
        mask[start:end] |= effect != "cut"
    return mask


def _retokenized(doc: Doc, text: str, is_space: Bools, opens: Bools) -> Doc:
    """Make a Doc of the same text, whose words start at these characters."""
    follows_word = numpy.r_[False, ~is_space[:-1]]
    is_trailing = numpy.zeros(len(text), "bool")
    after = (is_space & follows_word).nonzero()[0]
    is_trailing[after] = numpy.fromiter(map(text.__getitem__, after.tolist()), "U1") == " "
    is_token = is_space & ~is_trailing
    starts = (opens | (is_token & ~numpy.r_[False, is_token[:-1]])).nonzero()[0]
    ends = numpy.r_[starts[1:], len(text)]
    spaces = is_trailing[ends - 1]
    texts = map(text.__getitem__, map(slice, starts.tolist(), (ends - spaces).tolist()))
    copy = Doc(doc.vocab, list(texts), spaces.tolist())
    if WRAPS in doc.user_data:
        copy.user_data[WRAPS] = doc.user_data[WRAPS]
    return copy


def _without(words: Words, text: str, marks: list[Mark]) -> Words:
    """Leave the furniture out. `starts` then has only the first word and those that open a cell.

    The tokens are yet to be set.
    """
    is_left_out = _left_out(marks, len(text))
    kept = (~is_left_out[words.characters[:, 0]]).nonzero()[0]
    hashes, characters = words.hashes[kept], words.characters[kept]
    whitespace = _whitespace_before(words, kept)

    def following(effect: str) -> Ints:
        """Index the word after each such mark, which may be the one past the end."""
        return characters[:, 0].searchsorted([x.end for x in marks if x.effect == effect])

    is_spaced, is_glued = (mark_places(following(x), len(kept)) for x in ("space", "glue"))
    whitespace[is_spaced & (whitespace == NOTHING)] = SPACE
    whitespace[is_glued] = NOTHING
    is_whole = ~_continuations(text, characters, following("join"))
    firsts = numpy.r_[is_whole.nonzero()[0], len(kept)]
    for i in (numpy.diff(firsts) > 1).nonzero()[0].tolist():
        first, end = firsts[i : i + 2]
        joined = "".join(text[a:b] for a, b in characters[first:end].tolist())
        hashes[first], characters[first, 1] = words.stores[0].add(joined), characters[end - 1, 1]
    hashes, characters, whitespace = hashes[is_whole], characters[is_whole], whitespace[is_whole]
    whitespace[:1] = SPACE
    bounds, starts = numpy.array([0, len(hashes)]), numpy.zeros_like(whitespace[:1])
    words = replace(words, hashes=hashes, characters=characters, whitespace=whitespace)
    words.bounds, words.starts = bounds, starts
    return _in_cells(words, text, numpy.unique(following("part")))


def _whitespace_before(words: Words, kept: Ints) -> Ints:
    """Give each kept word the widest of the gaps since the kept word before it."""
    starts, ends = words.characters.T
    has_gap = numpy.r_[True, starts[1:] > ends[:-1]] & (words.whitespace != NOTHING)
    if not len(kept):
        return kept.copy()
    ranks = numpy.where(has_gap, words.whitespace, -1)[: kept[-1] + 1]
    widest = numpy.maximum.reduceat(ranks, numpy.r_[0, kept[:-1] + 1])
    return numpy.where(widest < 0, NOTHING, widest)


def _continuations(text: str, characters: Ints, halves: Ints) -> Bools:
    """Mark the second half of each broken word, and the rest of it if the tokenizer cut that."""
    mask = numpy.zeros(len(characters), "bool")
    for i in halves[(halves > 0) & (halves < len(mask))].tolist():
        mask[i] = True
        while i + 1 < len(mask) and (at := characters[i, 1]) == characters[i + 1, 0]:
            if not (text[at - 1].islower() and text[at].islower()):
                break
            mask[i := i + 1] = True
    return mask


def _in_cells(words: Words, text: str, walls: Ints) -> Words:
    """Make a sentence of each cell. It ends in a full stop, as those that a model has learned from.

    walls: The words that open a cell, which may include the one past the end.
    """
    if not len(walls := walls[walls > 0]):
        return words
    cells, inner = numpy.zeros(len(words), "int64"), walls[walls < len(words)]
    cells[inner] = 1
    words.whitespace[inner[words.whitespace[inner] != TAB]] = LINE_END
    ends = words.characters[walls - 1, 1]
    is_open = numpy.array([text[end - 1] not in _CLOSED for end in ends.tolist()], "bool")
    stops, ends = walls[is_open], ends[is_open]
    words.hashes = numpy.insert(words.hashes, stops, words.stores[0].add("."))
    words.characters = numpy.insert(words.characters, stops, ends[:, None], 0)
    words.whitespace = numpy.insert(words.whitespace, stops, NOTHING)
    words.cells = numpy.insert(cells.cumsum(), stops, STOP)
    words.starts = numpy.r_[0, inner + stops.searchsorted(inner, "right")]
    words.bounds = numpy.array([0, len(words)])
    return words
