"""An LLM in the place of `annotate`'s pipeline."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from spacy.tokens import Doc

from ...annotate.annotator import Annotator
from ...annotate.inputs import Inputs
from ...annotate.records import RejectedError
from ...core.defaults import LANG, SPANS_KEY
from ...core.offsets import spans_at
from ...data.log import Tally
from ...util.terminal import show
from ..passages import plain_tokenizer, texts_of
from .options import LLM
from .teacher import LlmTeacher


class LlmAnnotator(Annotator):
    """for_people: Whether a person will correct the answers, so that partial ones will do."""

    def __init__(self, llm: LLM, descriptions: Path, inputs: Inputs, *, for_people: bool) -> None:
        super().__init__(plain_tokenizer(LANG), SPANS_KEY)
        self._teacher = LlmTeacher(llm, descriptions, self.nlp)
        self._inputs, self._for_people = inputs, for_people

    @property
    def labels(self) -> list[str]:
        return self._teacher.labels

    def fingerprint(self) -> str:
        return self._teacher.identity

    @contextmanager
    def prepared(self, skip: int) -> Iterator[None]:
        """Get all the replies first, so that their cost can be told."""
        inputs = self._inputs

        def passages() -> Iterator[str]:
            for chunk in islice(inputs.chunks(), skip, None):
                texts = texts_of(chunk, inputs.settings, Tally(), adds_spans=True)
                yield from self._teacher.passages(texts)

        outcome = "they have no suggestions" if self._for_people else "their records are rejected"
        with self._teacher.asked(passages):
            show(*self._teacher.flaws(passages(), outcome))
            yield

    @contextmanager
    def annotated(
        self, texts: Sequence[str | RejectedError]
    ) -> Iterator[list[Doc | RejectedError]]:
        found = {text: self._teacher.find(text) for text in texts if isinstance(text, str)}

        def to_doc(text: str) -> Doc | RejectedError:
            entities, problem = found[text]
            if problem and not self._for_people:
                return RejectedError(f"The LLM's reply {problem}.")
            doc = self.nlp.tokenizer(text)
            doc.spans[self.key] = spans_at(doc, self.key, entities)[0]
            return doc

        with self.nlp.memory_zone():
            yield [to_doc(text) if isinstance(text, str) else text for text in texts]
