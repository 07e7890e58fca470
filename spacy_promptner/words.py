"""A Doc as the models see it: its words, without whitespace tokens, in sentences."""

import re
from collections.abc import Iterable
from itertools import accumulate

from spacy.pipeline import Sentencizer
from spacy.tokens import Doc, Span, Token

from .entities import Entity

_TERMINATORS = "".join(Sentencizer.default_punct_chars)
_CLOSERS = "\"')]}\u2019\u201d\u00bb\u300d\u300f\uff09"
_JOINS_LEFT = re.compile(r"[,.;:!?%)\]}\u201d\u2026]+|['\u2019](s|d|m|ll|re|ve)|n['\u2019]t", re.I)
_JOINS_RIGHT = ("(", "[", "{", "$", "\u00a3", "\u201c")


def get_words(doc: Doc) -> list[Token]:
    return [token for token in doc if not token.is_space]


def words_before(doc: Doc) -> list[int]:
    """Count the words before each token, and after the last."""
    return list(accumulate((not token.is_space for token in doc), initial=0))


def sentence_starts(words: list[Token]) -> list[int]:
    """Index the words that open a sentence: the Doc's own boundaries, or else a guess.

    A wrong guess costs some context but no entity, since spans may cross a boundary.
    """
    if not words:
        return []
    doc = words[0].doc
    marked = [token.i for token in doc if token.is_sent_start]
    if len(marked) > 1 or (len(doc) > 1 and doc.has_annotation("SENT_START")):
        before = words_before(doc)
        return sorted({0, *(before[i] for i in marked)} - {len(words)})

    starts = [0]
    ended = False
    for i in range(1, len(words)):
        previous, word = words[i - 1], words[i]
        if not previous.text.strip(_TERMINATORS):
            ended = i < 2 or len(words[i - 2]) > 1 or not words[i - 2].is_upper  # no initial
        elif previous.text.strip(_CLOSERS):
            ended = False
        follows_blank_line = word.i > previous.i + 1 and doc[word.i - 1].text.count("\n") > 1
        opens = word.text.strip(_CLOSERS + _TERMINATORS) and not word.text[0].islower()
        if follows_blank_line or (ended and opens):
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
