"""What finds entities, other than a component of ours: any pipeline, or a `Predictor`."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Protocol

import numpy
from spacy.language import Language
from spacy.tokens import Doc

from ..pipeline.probing import find_output, is_foreign
from ..preprocess.letters import mark_spaces
from ..preprocess.spacing import raw_text
from .errors import Found
from .trial import Pipeline, name_of, open_pipeline


class Predictor(Protocol):
    """A source of predictions that is no pipeline, such as a teacher."""

    @property
    def name(self) -> str: ...

    @property
    def nlp(self) -> Language:
        """What tokenizes the gold. A blank one will do."""

    @property
    def labels(self) -> Collection[str]: ...

    @property
    def notes(self) -> Sequence[str]:
        """What the report is to say of the predictions, once they are made."""

    def predict(self, texts: Sequence[str]) -> Iterable[Found]:
        """Give each text's entities. Their offsets count its characters."""


class Contender:
    """Either kind, reading raw text.

    renames: Those of --map, which its labels get too.
    sample: Gives texts on which to try a pipeline with another package's components.
    is_open: Whether `find` may add to its labels.
    """

    def __init__(
        self,
        source: Pipeline | Predictor,
        renames: Mapping[str, str],
        key: str | None = None,
        sample: Callable[[Language], Iterable[str]] | None = None,
    ) -> None:
        self._renames, self._predictor, self.is_open = renames, None, False
        if isinstance(source, Pipeline):
            self.nlp, self.name = open_pipeline(source), name_of(source)
            has_foreign = any(is_foreign(pipe) for _, pipe in self.nlp.pipeline)
            texts = sample(self.nlp) if sample and has_foreign else ()
            self._output = find_output(self.nlp, f"'{self.name}'", key, "--against-key", texts)
            self.own_labels, self.is_open = set(self._output.labels), self._output.is_open
        else:
            self._predictor, self.nlp, self.name = source, source.nlp, source.name
            self.own_labels = set(source.labels)

    @property
    def labels(self) -> set[str]:
        return {self._renames.get(label, label) for label in self.own_labels}

    @property
    def notes(self) -> list[str]:
        return list(self._predictor.notes) if self._predictor else []

    def find(self, docs: Sequence[Doc]) -> Iterator[Found]:
        """Give each Doc's entities in `letter_offsets`."""
        for text, found in self._read(list(map(raw_text, docs))):
            if not self._predictor:
                self.own_labels.update(x.label for x in found if x.label)
            at = numpy.append(0, (~mark_spaces(text)).cumsum()).item
            moved = (
                (x.moved(at)._replace(label=self._renames.get(x.label, x.label)), score)
                for x, score in found.items()
                if x.label in self.own_labels
            )
            yield {x: score for x, score in moved if x.start < x.end}

    def _read(self, texts: list[str]) -> Iterable[tuple[str, Found]]:
        """Pair each text, whose whitespace a tokenizer may have changed, with its entities."""
        if self._predictor:
            return zip(texts, self._predictor.predict(texts), strict=True)
        docs = self.nlp.pipe(map(self.nlp.tokenizer, texts))  # which has no `max_length`
        return ((doc.text, dict.fromkeys(self._output.entities(doc))) for doc in docs)
