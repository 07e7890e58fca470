"""A Doc as the models see it: its words, without whitespace tokens, in sentences."""

import re
from collections.abc import Container, Iterable
from itertools import accumulate
from typing import NamedTuple

import numpy
from numpy.typing import NDArray
from spacy.attrs import IS_SPACE, ORTH, SENT_START
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc, Span, Token

from ..core.entities import Entity

_TERMINATORS = "".join(Sentencizer.default_punct_chars)
_CLOSERS = "\"')]}\u2019\u201d\u00bb\u300d\u300f\uff09"
_JOINS_LEFT = re.compile(r"[,.;:!?%)\]}\u201d\u2026]+|['\u2019](s|d|m|ll|re|ve)|n['\u2019]t", re.I)
_JOINS_RIGHT = ("(", "[", "{", "$", "\u00a3", "\u201c")


class Words(NamedTuple):
    """The words of one or more Docs, numbered through all of them.

    tokens: Where each is among the Docs' tokens.
    starts: Those that open a sentence: the Doc's own boundaries, or else a guess. A wrong guess
        costs some context but no entity, since spans may cross a boundary.
    bounds: The words before each Doc, and after the last.
    """

    texts: list[str]
    tokens: NDArray[numpy.int64]
    starts: list[int]
    bounds: list[int]


def get_words(doc: Doc) -> list[Token]:
    return [token for token in doc if not token.is_space]


def read_words(*docs: Doc) -> Words:
    """Describe the words without making a `Token` of each, which is most of the cost."""
    texts: list[str] = []
    places, starts, bounds, n_tokens = [numpy.zeros(0, "int64")], [], [0], 0
    for doc in docs:
        orths, is_space, boundaries = doc.to_array([ORTH, IS_SPACE, SENT_START]).T
        tokens, strings = numpy.flatnonzero(is_space == 0), doc.vocab.strings
        own = [strings[orth] for orth in orths[tokens].tolist()]
        if boundaries[1:].any():
            marked = tokens.searchsorted(numpy.flatnonzero(boundaries == 1))
            opening = sorted({0, *marked.tolist()})
        else:
            gaps = numpy.flatnonzero(numpy.diff(tokens) > 1).tolist()
            blanks = {i + 1 for i in gaps if doc[int(tokens[i + 1]) - 1].text.count("\n") > 1}
            opening = guess_starts(own, blanks)
        starts += [len(texts) + start for start in opening if start < len(own)]
        texts += own
        places.append(n_tokens + tokens)
        bounds.append(len(texts))
        n_tokens += len(doc)
    return Words(texts, numpy.concatenate(places), starts, bounds)


def guess_starts(texts: list[str], after_blank: Container[int] = ()) -> list[int]:
    """Index the words that open a sentence. after_blank: Those that follow an empty line."""
    starts = [0]
    ended = False
    for i in range(1, len(texts)):
        previous, word = texts[i - 1], texts[i]
        if not previous.strip(_TERMINATORS):
            ended = i < 2 or len(texts[i - 2]) > 1 or not texts[i - 2].isupper()  # no initial
        elif ended and previous.strip(_CLOSERS):
            ended = False
        if i in after_blank or (
            ended and word.strip(_CLOSERS + _TERMINATORS) and not word[0].islower()
        ):
            starts.append(i)
            ended = False
    return starts


def letter_offsets(tokens: Iterable[Token]) -> list[int]:
    """Count the characters before each token and after the last, whitespace aside.

    Two Docs of one text agree on these offsets however they are tokenised and spaced.
    """
    return [0, *accumulate(len("".join(token.text.split())) for token in tokens)]


def by_letters(doc: Doc, spans: Iterable[Span]) -> list[Entity]:
    """Express spans in `letter_offsets`."""
    offsets = letter_offsets(doc)
    return [Entity(offsets[span.start], offsets[span.end], span.label_) for span in spans]


def raw_text(doc: Doc) -> str:
    """The Doc's text. If only its tokens are known, punctuation and clitics are closed up."""
    if not doc.has_unknown_spaces:
        return doc.text
    parts, is_joined, in_quotes = [], True, False
    for word in (token.text for token in doc):
        is_quote = word == '"'
        is_joined |= bool(_JOINS_LEFT.fullmatch(word)) or (is_quote and in_quotes)
        parts.append(word if is_joined else f" {word}")
        in_quotes ^= is_quote
        is_joined = word in _JOINS_RIGHT or (is_quote and in_quotes)
    return "".join(parts)
