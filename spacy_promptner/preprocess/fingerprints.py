"""Sentences as short hashes, which tell whether a text was trained on without holding it."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from spacy.tokens import Doc
from spacy.training import minibatch_by_words

from .words import read_words

KEY_BYTES = 8
_WORDS_AT_ONCE = 10_000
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
    return list(_sentences([doc]))


def sentence_keys(docs: Iterable[Doc]) -> set[bytes]:
    groups = minibatch_by_words(docs, _WORDS_AT_ONCE)
    return {sentence.key for group in groups for sentence in _sentences(group)}


def _sentences(docs: list[Doc]) -> Iterator[Sentence]:
    """Read the Docs together, and number each one's tokens from its own start."""
    words = read_words(*docs, by_line=False)
    starts, tokens, n_before = words.starts.tolist(), words.tokens[words.starts].tolist(), 0
    firsts = words.starts.searchsorted(words.bounds).tolist()
    for doc, (first, last), end in zip(
        docs, pairwise(firsts), words.bounds[1:].tolist(), strict=True
    ):
        if first < last:
            spans = [(x.start, x.end) for group in (doc.ents, *doc.spans.values()) for x in group]
            inside = {i for a, b in spans for i in range(a + 1, b)}
            opening = {a for a, _ in spans}
            later = ((starts[k], tokens[k] - n_before) for k in range(first + 1, last))
            cuts = [(starts[first], 0), *(x for x in later if x[1] not in inside), (end, len(doc))]
            for (i, a), (j, b) in pairwise(cuts):
                has_spans = not opening.isdisjoint(range(a, b))
                yield Sentence(a, b, j - i, has_spans, key_of(words.texts[i:j]))
        n_before += len(doc)
