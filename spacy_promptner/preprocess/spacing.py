"""The text that a list of tokens most likely came from."""

import re
from collections.abc import Sequence
from itertools import pairwise

from spacy.tokens import Doc
from spacy.training import Example

from ..core.scripts import UNSPACED

_JOINS_LEFT = re.compile(r"[,.;:!?%)\]}\u201d\u2026]+|['\u2019](s|d|m|ll|re|ve)|n['\u2019]t", re.I)
_JOINS_RIGHT = ("(", "[", "{", "$", "\u00a3", "\u201c")


def raw_text(doc: Doc) -> str:
    """Give the Doc's text. If only its tokens are known, close them up as a writer would."""
    if not doc.has_unknown_spaces:
        return doc.text
    return "".join(
        token.text + " " * space for token, space in zip(doc, spaces_of(doc), strict=True)
    )


def spaces_of(doc: Doc) -> list[bool]:
    """Say whether a space follows each token: by the Doc if it knows, or else by a guess."""
    if not (doc.has_unknown_spaces and len(doc)):
        return [bool(token.whitespace_) for token in doc]
    words = [token.text for token in doc]
    if is_unspaced(words):
        return [*(_are_apart(*pair) for pair in pairwise(words)), False]
    spaces, is_joined, in_quotes = [], True, False
    for previous, word in pairwise(["", *words]):
        is_quote = word == '"'
        is_joined |= bool(UNSPACED.match(previous[-1:]) and UNSPACED.match(word))
        spaces.append(not (is_joined or _JOINS_LEFT.fullmatch(word) or (is_quote and in_quotes)))
        in_quotes ^= is_quote
        is_joined = word in _JOINS_RIGHT or (is_quote and in_quotes)
    return [*spaces[1:], False]


def shows_glue(example: Example) -> bool:
    """Tell whether a word follows another with no space, by more than our guess at punctuation."""
    gold = example.reference
    if gold.has_unknown_spaces and not is_unspaced([token.text for token in gold]):
        return False
    pairs = pairwise(example.predicted)
    return any(not (a.whitespace_ or a.is_space or b.is_space) for a, b in pairs)


def is_unspaced(words: Sequence[str]) -> bool:
    """Tell whether a text is mostly in a script without spaces, such as Chinese."""
    n_unspaced = sum(bool(UNSPACED.search(word)) for word in words)
    return n_unspaced > sum(len(word) > 1 and _is_spaced(word) for word in words)


def _are_apart(first: str, second: str) -> bool:
    """Such a corpus may spell numbers and foreign words out, a character to a token."""
    return _is_spaced(first) and _is_spaced(second) and len(first + second) > 2


def _is_spaced(word: str) -> bool:
    return word[0].isalnum() and not UNSPACED.search(word)
