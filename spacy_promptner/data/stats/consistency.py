"""Strings that a corpus labels in more than one way."""

from collections import defaultdict
from collections.abc import Sequence

from ...core.entities import contiguous
from ..log import Tally
from .counts import GoldText, Phrase

_MAX_WORDS = 8
_USUALLY = 0.75

Uses = dict[str | None, Tally]


def find_inconsistent(texts: Sequence[GoldText]) -> list[tuple[Phrase, Uses]]:
    """Give each string that has several labels, or usually one and sometimes none.

    Those with the most uses of a rarer label come first. The label None counts the places where
    a short string is not an entity, nor part of one.
    """
    uses: dict[Phrase, Uses] = defaultdict(lambda: defaultdict(Tally))
    for text in texts:
        for entity in contiguous(text.entities):
            uses[text.phrase(entity)][entity.label].add(text.place)
    unlabelled = _find_unlabelled(texts, {words for words in uses if len(words) <= _MAX_WORDS})
    found = []
    for words, labels in uses.items():
        n_labelled, bare = sum(tally.count for tally in labels.values()), unlabelled.get(words)
        if bare and (len(labels) > 1 or n_labelled >= _USUALLY * (n_labelled + bare.count)):
            labels[None] = bare
        if len(labels) > 1:
            found.append((words, dict(sorted(labels.items(), key=lambda use: -use[1].count))))
    return sorted(found, key=lambda item: -sum(t.count for t in list(item[1].values())[1:]))


def _find_unlabelled(texts: Sequence[GoldText], strings: set[Phrase]) -> dict[Phrase, Tally]:
    prefixes = {words[:n] for words in strings for n in range(1, len(words) + 1)}
    found: dict[Phrase, Tally] = defaultdict(Tally)
    for text in texts:
        inside = {i for entity in text.entities for part in entity.parts for i in range(*part)}
        for start in range(len(text.words)):
            for end in range(start + 1, len(text.words) + 1):
                words = text.words[start:end]
                if end - 1 in inside or words not in prefixes:
                    break
                if words in strings:
                    found[words].add(text.place)
    return found
