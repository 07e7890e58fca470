"""Where an LLM seems to have missed an entity, going by what it marks elsewhere."""

from collections import Counter
from collections.abc import Iterator, Sequence

from spacy.language import Language
from spacy.matcher import PhraseMatcher

from ...core.entities import Bounds
from ..interface import Labelled


class Habits:
    """How often the LLM marks each name, where that stands alone and where inside an entity.

    answers: The passages of which something is known, with their labels.
    """

    def __init__(self, nlp: Language, answers: Sequence[tuple[str, Labelled]]) -> None:
        self._nlp, self._matcher = nlp, PhraseMatcher(nlp.vocab)
        self._names = {text[x.start : x.end] for text, own in answers for x in own.entities}
        self._matcher.add("name", list(map(nlp.tokenizer, self._names)))
        self._lead: Counter[tuple[str, bool]] = Counter()  # times marked, less times unmarked
        for text, labelled in answers:
            for (start, end), is_inside, is_marked in self._occurrences(text, labelled):
                self._lead[text[start:end], is_inside] += 1 if is_marked else -1

    def with_doubts(self, text: str, labelled: Labelled) -> Labelled:
        """Doubt a name that is marked in this passage, or in half of its other places.

        That "Smith" is left unmarked inside "Mr Smith" says nothing of "Smith" alone.
        """
        here, unsure = {text[x.start : x.end] for x in labelled.entities}, set(labelled.unsure)
        for (start, end), is_inside, is_marked in self._occurrences(text, labelled):
            name = text[start:end]
            lead = 1 + self._lead[name, False] + is_inside * self._lead[name, True]
            is_usual = name in self._names and lead >= 0
            if not is_marked and (is_usual or (name in here and not is_inside)):
                unsure.add((start, end))
        return labelled._replace(unsure=sorted(unsure))

    def _occurrences(self, text: str, labelled: Labelled) -> Iterator[tuple[Bounds, bool, bool]]:
        marked = {entity[:2] for entity in labelled.entities}
        with self._nlp.memory_zone():
            spans = self._matcher(self._nlp.tokenizer(text), as_spans=True) if self._names else ()
            places = {(span.start_char, span.end_char) for span in spans}
        for start, end in places:
            is_inside = any(a <= start and end <= b and b - a > end - start for a, b in marked)
            yield (start, end), is_inside, (start, end) in marked
