"""Sentences as short hashes, which tell whether a text was trained on without holding it."""

import hashlib
import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from spacy.tokens import Doc

from .words import read_words

KEY_BYTES = 8
_NOT_LETTERS = re.compile(r"\W+")


class Sentence(NamedTuple):
    """A range of tokens, whose `key` ignores tokenisation, spacing, punctuation and case."""

    start: int
    end: int
    n_words: int
    has_spans: bool
    key: bytes


def key_of(words: Iterable[str]) -> bytes:
    text = "".join(words).casefold()
    letters = _NOT_LETTERS.sub("", text) or text
    return hashlib.blake2b(letters.encode(errors="replace"), digest_size=KEY_BYTES).digest()


def sentences_of(doc: Doc) -> list[Sentence]:
    """Divide the whole of a Doc. Sentences that a span joins count as one."""
    words = read_words(doc, by_line=False)
    if not words:
        return []
    spans = [span for group in (doc.ents, *doc.spans.values()) for span in group]
    inside = {i for span in spans for i in range(span.start + 1, span.end)}
    opening = {span.start for span in spans}
    tokens = words.tokens.tolist()
    starts = [0, *(i for i in words.starts[1:].tolist() if tokens[i] not in inside), len(tokens)]
    edges = [0, *(tokens[i] for i in starts[1:-1]), len(doc)]
    return [
        Sentence(a, b, j - i, not opening.isdisjoint(range(a, b)), key_of(words.texts[i:j]))
        for (i, j), (a, b) in zip(pairwise(starts), pairwise(edges), strict=True)
    ]


def sentence_keys(docs: Iterable[Doc]) -> set[bytes]:
    return {sentence.key for doc in docs for sentence in sentences_of(doc)}
