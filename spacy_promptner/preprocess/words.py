"""A Doc as the models see it: its words, without whitespace tokens, in sentences."""

from collections.abc import Container, Iterable
from itertools import accumulate
from typing import NamedTuple

import numpy
from numpy.typing import NDArray
from spacy.attrs import IS_SPACE, ORTH, SENT_START, SPACY
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc, Token

from ..core.entities import Entity
from .whitespace import LINE_END, NOTHING, SPACE, WRAP, read_gaps

_TERMINATORS = "".join(Sentencizer.default_punct_chars)
_CLOSERS = "\"')]}\u2019\u201d\u00bb\u300d\u300f\uff09"


class Words(NamedTuple):
    """The words of one or more Docs, numbered through all of them.

    tokens: Where each is among the Docs' tokens.
    starts: Those that open a sentence, by the Doc's own boundaries or else by a guess, or follow
        a line's end. A wrong guess costs some context, but spans may cross a boundary.
    gaps: What precedes each, as `whitespace.py` numbers it.
    bounds: The words before each Doc, and after the last.
    """

    texts: list[str]
    tokens: NDArray[numpy.int64]
    starts: list[int]
    bounds: list[int]
    gaps: NDArray[numpy.int64]


def get_words(doc: Doc) -> list[Token]:
    return [token for token in doc if not token.is_space]


def read_words(*docs: Doc, by_line: bool = True) -> Words:
    """Describe the words without making a `Token` of each, which is most of the cost.

    by_line: If false, a sentence runs on through a line's end, however the text is laid out.
    """
    texts: list[str] = []
    places, gaps = [numpy.zeros(0, "int64")], [numpy.zeros(0, "int64")]
    starts, bounds, n_tokens = [], [0], 0
    for doc in docs:
        orths, is_space, boundaries, has_space = doc.to_array([ORTH, IS_SPACE, SENT_START, SPACY]).T
        tokens, strings = numpy.flatnonzero(is_space == 0), doc.vocab.strings
        own = [strings[orth] for orth in orths[tokens].tolist()]
        gap = read_gaps(doc, tokens, has_space)
        ends = set(numpy.flatnonzero(gap == LINE_END).tolist())
        if boundaries[1:].any():
            marked = tokens.searchsorted(numpy.flatnonzero(boundaries == 1))
            opening = sorted({0, *marked.tolist(), *(ends if by_line else ())})
        else:
            ends = {i for i in ends if by_line or doc[int(tokens[i]) - 1].text.count("\n") > 1}
            glued = set(numpy.flatnonzero(gap == NOTHING).tolist())
            opening = guess_starts(own, ends, glued)
        opening = [start for start in opening if start < len(own)]
        # A sentence reads the same in a text without spaces as it does alone.
        for i in (i for i in opening if gap[i] == NOTHING):
            gap[i] = SPACE if tokens[i] == tokens[i - 1] + 1 else WRAP
        starts += [len(texts) + start for start in opening]
        texts += own
        gaps.append(gap)
        places.append(n_tokens + tokens)
        bounds.append(len(texts))
        n_tokens += len(doc)
    return Words(texts, numpy.concatenate(places), starts, bounds, numpy.concatenate(gaps))


def after_wraps(doc: Doc) -> list[Token]:
    """List the words that follow a line break in wrapped prose."""
    words = read_words(doc)
    after_whitespace = numpy.diff(words.tokens, prepend=words.tokens[:1]) > 1
    is_wrap = after_whitespace & numpy.isin(words.gaps, (WRAP, NOTHING))
    return [doc[i] for i in words.tokens[is_wrap].tolist()]


def guess_starts(
    texts: list[str], known: Container[int] = (), glued: Container[int] = ()
) -> list[int]:
    """Index the words that open a sentence.

    known: Words that are sure to. glued: Those with no space before them.
    """
    starts = [0]
    ended = False
    for i in range(1, len(texts)):
        previous, word = texts[i - 1], texts[i]
        if not previous.strip(_TERMINATORS):
            ended = i < 2 or len(texts[i - 2]) > 1 or not texts[i - 2].isupper()  # no initial
            ended &= not (previous == "." and i in glued and word[0].isdigit())  # as in 2.5
        elif ended and previous.strip(_CLOSERS):
            ended = False
        if i in known or (ended and word.strip(_CLOSERS + _TERMINATORS) and not word[0].islower()):
            starts.append(i)
            ended = False
    return starts


def letter_offsets(tokens: Iterable[Token]) -> list[int]:
    """Count the characters before each token and after the last, whitespace aside.

    Two Docs of one text agree on these offsets however they are tokenised and spaced.
    """
    return [0, *accumulate(len("".join(token.text.split())) for token in tokens)]


def by_letters(doc: Doc, entities: Iterable[Entity]) -> list[Entity]:
    """Express entities, whose offsets count tokens, in `letter_offsets`."""
    offsets = letter_offsets(doc)
    return [entity.moved(offsets.__getitem__) for entity in entities]
