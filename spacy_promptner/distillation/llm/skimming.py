"""Noticing a model that answers for a request's first passage, and leaves the others empty."""

from collections.abc import Sequence

from ..passages import count_words
from .prompt import Answer

_WATCHED = 60  # requests
_EVIDENCE = 8  # first passages with an entity
_TOO_FEW = 0.15  # of the later passages that should have one


class Skimming:
    """Very small models do that, and their empty lists would be taught as sure negatives.

    texts: The passages of the requests that it has judged.
    """

    def __init__(self) -> None:
        self._requests: list[list[tuple[int, bool]]] = []
        self.texts: list[str] = []

    def add(self, texts: Sequence[str], answers: Sequence[Answer]) -> None:
        pairs = zip(texts, answers, strict=True)
        read = [(count_words(text), bool(x)) for text, x in pairs if not isinstance(x, str)]
        if len(self._requests) < _WATCHED and len(read) > 1 and not isinstance(answers[0], str):
            self._requests.append(read)
            self.texts += texts

    @property
    def is_evident(self) -> bool:
        """Go by passages or by words, whichever expects less of the later ones."""
        first = [own[0] for own in self._requests]
        later = [passage for own in self._requests for passage in own[1:]]
        if (n_first := sum(has_entity for _, has_entity in first)) < _EVIDENCE:
            return False
        by_words = sum(n for n, _ in later) / sum(n for n, _ in first)
        expected = n_first * min(len(later) / len(first), by_words)
        return expected >= _EVIDENCE and sum(has for _, has in later) < _TOO_FEW * expected
