"""From the words that an LLM names to the characters of the text."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from ...core.entities import Bounds, Entity, in_order
from ..interface import Labelled

_QUOTES = re.compile('["`\u00ab\u00bb\u2018-\u201f\u2039\u203a\u300c-\u300f]')
_DASHES = re.compile("[\u2010-\u2015\u2212]")
_TELLING = 4  # characters of context. Fewer agree by chance


class Mention(NamedTuple):
    """An entity as a reply names it. before: The words in front of it."""

    text: str
    label: str
    before: str = ""


def align(text: str, mentions: Sequence[Mention], labels: Sequence[str]) -> Labelled:
    """Give the entities, all of which lie in the text and have one of the labels.

    What a mention may have meant is unsure if its words or its label are not there. If that holds
    for most of the mentions, the reply is about something else, and nothing is known.
    """
    places, names = Places(text), {label.casefold(): label for label in labels}
    entities: dict[Entity, None] = {}
    unsure: set[Bounds] = set()
    n_lost = 0
    for mention in mentions:
        found, label = places.of(mention.text), names.get(mention.label.strip().casefold())
        if not (found and label):
            n_lost += 1
            unsure.update(found or places.near(mention.text))
        elif entity := _choose(places, found, mention._replace(label=label), entities):
            entities[entity] = None
    if n_lost > len(entities):
        return Labelled.unknown(text, "named words that the text lacks, or other labels")
    return Labelled(in_order(entities), None, sorted(unsure))


def _choose(
    places: "Places", found: list[Bounds], mention: Mention, placed: dict[Entity, None]
) -> Entity | None:
    """Go by the words before it, then by its spelling, and then by the order of the list."""
    fits = {place: places.fit(mention.before, place[0]) for place in found}
    free = [place for place in found if Entity(*place, mention.label) not in placed]
    if not free or max(map(fits.__getitem__, free)) < max(fits.values()) == 1:
        return None  # it is listed twice
    taken, last = {entity[:2] for entity in placed}, next(reversed(placed), None)

    def rank(place: Bounds) -> tuple[float, ...]:
        is_exact = places.text[slice(*place)] == mention.text
        return -fits[place], place in taken, not is_exact, bool(last and place[0] < last.start)

    return Entity(*min(free, key=rank), mention.label)


class Places:
    """Finds a phrase in a text, whatever the letter case, spacing, quotes and dashes of either."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._forms = _Folded(text, _fold), _Folded(text, _letters)

    def of(self, phrase: str) -> list[Bounds]:
        """Give the places that cut no word. Where there is none, punctuation is ignored too."""
        for form in self._forms:
            if found := [x for x in form.find(phrase) if not any(map(self._cuts_word, x))]:
                return found
        return []

    def near(self, phrase: str) -> list[Bounds]:
        """Give the places of a phrase within longer words, or else those of its own words."""
        inside = list(self._forms[1].find(phrase))
        return inside or [place for word in set(phrase.split()) for place in self.of(word)]

    def fit(self, before: str, start: int) -> float:
        """Give the share of some words, counted from their end, that stands before a place."""
        letters = self._forms[1]
        wanted, end = letters.fold(before), letters.starts[start]
        there = letters.text[max(end - len(wanted), 0) : end]
        n_same = len(list(takewhile(bool, map(eq, reversed(wanted), reversed(there)))))
        return n_same / len(wanted) if wanted and n_same >= min(len(wanted), _TELLING) else 0.0

    def _cuts_word(self, i: int) -> bool:
        """In a script without capitals, such as Chinese, Korean or Arabic, words are joined."""
        if not 0 < i < len(self.text):
            return False
        pair = self.text[i - 1 : i + 1]
        is_cased = all(x.isupper() or x.islower() for x in pair)
        return is_cased or pair.isdigit() or bool(unicodedata.combining(pair[1]))


class _Folded:
    """A text in a plainer form. starts: Where each character of the original went, and its end."""

    def __init__(self, text: str, fold: Callable[[str], str]) -> None:
        self._fold, self.starts = fold, [0]
        self._opening: dict[int, int] = {}
        self._closing: dict[int, int] = {}
        for i, character in enumerate(text):
            start = self.starts[-1]
            self.starts.append(end := start + len(fold(character)))
            if start < end:
                self._opening[start], self._closing[end] = i, i + 1
        self.text = self.fold(text)

    def fold(self, text: str) -> str:
        return "".join(map(self._fold, text))

    def find(self, phrase: str) -> Iterator[Bounds]:
        wanted, start = self.fold(phrase), -1
        while wanted and (start := self.text.find(wanted, start + 1)) >= 0:
            if start in self._opening and (end := start + len(wanted)) in self._closing:
                yield self._opening[start], self._closing[end]


@lru_cache(2**14)
def _fold(character: str) -> str:
    plain = unicodedata.normalize("NFKD", character).casefold()
    plain = _DASHES.sub("-", _QUOTES.sub("'", plain))
    return "".join(x for x in plain if x.isprintable() and not x.isspace())


@lru_cache(2**14)
def _letters(character: str) -> str:
    return "".join(filter(str.isalnum, _fold(character)))
