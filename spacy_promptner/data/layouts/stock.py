"""The names and other words that a copy of a sentence may borrow from the rest of its corpus."""

import random
from collections import defaultdict

from ...core.entities import Entity
from .snippets import Snippet, plain

_LONGEST_NAME = 5
_SHORTENED_SHARE, _FEWEST_SHORTENED = 0.1, 4  # of a label's different names


class Stock:
    """shortened: The labels whose names are often given by their last word, as a person's are."""

    def __init__(self, sentences: list[Snippet]) -> None:
        self.sentences = sentences
        self._common = {word for x in sentences for word in x.words if word.islower()}
        self._drawn: set[str] = set()
        names: dict[str, dict[tuple[str, ...], Snippet]] = defaultdict(dict)
        for sentence in sentences:
            for start, end, label, _ in self.names_in(sentence):
                names[label][*sentence.words[start:end]] = sentence.between(start, end)
        self._names = {label: list(own.values()) for label, own in names.items()}
        self.shortened = set()
        for label, own in names.items():
            is_short = [x[-1:] in own for x in own if len(x) > 1 and x[-1].istitle()]
            if sum(is_short) > max(_SHORTENED_SHARE * len(own), _FEWEST_SHORTENED):
                self.shortened.add(label)

    def names_in(self, sentence: Snippet) -> list[Entity]:
        """List the short entities that are capitalised, and not just ordinary words.

        In a script without case, any short entity is a name.
        """

        def is_name(entity: Entity) -> bool:
            words = sentence.words[entity.start : entity.end]
            edges = words[0][0] + words[-1][0]
            if not edges.isalpha() or edges != edges.upper():
                return False
            cut = (x for _, x in sentence.gold for edge in entity[:2] if x.start < edge < x.end)
            is_ordinary = self._common.issuperset(map(str.lower, words))
            return not is_ordinary and all(x.holds(entity) for x in cut)

        short = (x for _, x in sentence.gold if not x.gaps and x.size <= _LONGEST_NAME)
        return list(filter(is_name, short))

    def name(self, label: str) -> Snippet:
        """Draw a name. A frequent one is no likelier than a rare one."""
        return random.choice(self._names[label])

    def other(self) -> Snippet:
        """Draw a word or a few that are no part of an entity, as a heading or a field might be."""
        for sentence in random.choices(self.sentences, k=20):
            start = random.randrange(len(sentence.words))
            end = start + random.choice((1, 1, 2, 3))
            words = sentence.words[start:end]
            is_outside = all(x.end <= start or end <= x.start for _, x in sentence.gold)
            if is_outside and words[-1] not in self._drawn and all(map(str.isalnum, words)):
                self._drawn.add(words[-1])  # or most would be words like "the"
                first = words[0].capitalize() if random.random() < 0.7 else words[0]
                return sentence.between(start, end)._replace(words=[first, *words[1:]])
        return plain(str(random.randrange(2_000)))
