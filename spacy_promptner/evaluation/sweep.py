"""One pass of a model over gold data, whose candidates can be decoded at any threshold."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from math import ceil
from typing import Any, cast

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import minibatch

from ..core.decoding import Candidates, Scored
from ..core.entities import Entity
from ..core.metrics import Counts, count
from ..models.batch_scale import batch_scale
from ..pipeline.scorer import entities_of, judged
from ..preprocess.words import letter_offsets

THRESHOLDS = [step / 20 for step in range(1, 20)]


class Sweep:
    """Entities are given in `letter_offsets`. The pipe and the examples are left unchanged."""

    def __init__(self, nlp: Language, name: str, examples: Sequence[Example]) -> None:
        self.pipe = cast(Any, nlp.get_pipe(name))
        self.examples = examples
        self._docs: list[Doc] = []
        self._candidates: list[Candidates] = []
        self._stages: Counter[str] = Counter()
        from_here = nlp.pipe_names[nlp.pipe_names.index(name) :]
        for batch in minibatch(examples, ceil(nlp.batch_size * batch_scale(self.pipe.model))):
            ready = list(nlp.pipe((eg.predicted.copy() for eg in batch), disable=from_here))
            self._candidates += self.pipe.propose(ready)
            self._stages += self.pipe._count_stages(_paired(ready, batch))
            for doc in ready:
                doc.user_data.clear()  # a transformer's tensors
            self._docs += ready
        self._offsets = [letter_offsets(doc) for doc in self._docs]
        self.gold = [entities_of(example.reference, self.pipe.key) for example in examples]

    def predictions(self, threshold: float) -> list[Scored]:
        """Leave out those that a partly annotated text cannot judge."""
        texts = zip(self.examples, self.gold, self._offsets, self._decode(threshold), strict=True)
        predictions = []
        for example, gold, at, decoded in texts:
            found = {entity.moved(at.__getitem__): score for entity, score in decoded.items()}
            kept = judged(found.keys(), gold, example.reference)
            predictions.append({entity: score for entity, score in found.items() if entity in kept})
        return predictions

    def counts(self, threshold: float) -> Counts:
        return count((gold, found.keys()) for gold, found in self._annotated(threshold))[0]

    def outcomes(
        self, threshold: float, labels: Container[str] | None = None
    ) -> tuple[list[float], list[bool]]:
        """Give the score of each span that is found with these labels, and whether it is right."""
        scores, right = [], []
        for gold, found in self._annotated(threshold):
            found = {x: score for x, score in found.items() if labels is None or x.label in labels}
            scores += list(found.values())
            right += [entity in gold for entity in found]
        return scores, right

    def best_threshold(self) -> float:
        """A tie goes to the least extreme."""
        outwards = sorted(THRESHOLDS, key=lambda threshold: abs(threshold - 0.5))
        return max(outwards, key=lambda threshold: self.counts(threshold).to_dict()["f"])

    def scores(self, threshold: float) -> dict[str, Any]:
        """Give what `nlp.evaluate` would give for this component."""
        self.pipe.set_annotations(self._docs, self._decode(threshold))
        return dict(self.pipe._score(_paired(self._docs, self.examples), self._stages))

    def _annotated(self, threshold: float) -> Iterator[tuple[set[Entity], Scored]]:
        texts = zip(self.examples, self.gold, self.predictions(threshold), strict=True)
        return ((gold, found) for eg, gold, found in texts if self.pipe.key in eg.reference.spans)

    def _decode(self, threshold: float) -> list[Scored]:
        decoder = self.pipe.decoder
        return [decoder.decode(x, threshold).scored(decoder.labels) for x in self._candidates]


def _paired(docs: list[Doc], examples: Sequence[Example]) -> list[Example]:
    return [Example(doc, eg.reference) for doc, eg in zip(docs, examples, strict=True)]
