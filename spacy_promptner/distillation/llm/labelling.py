"""The first stage of `distill`, when the teacher is an LLM."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from spacy.tokens import Doc

from ...preprocess.spacing import raw_text
from ...util.terminal import show
from ..interface import Labelled
from ..labels import label_texts, passages_of
from ..renaming import RenamedTeacher, Renaming
from ..scores import Score, score
from ..teaching import Labelling, TeacherFacts
from .options import LLM
from .teacher import MISSED, LlmTeacher


@dataclass
class LlmLabelling(Labelling):
    """All is asked for before anything is labelled, since one reply may cast doubt on another."""

    llm: LLM = field(kw_only=True)
    spans_key: str = field(kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.llm_teacher = LlmTeacher(self.llm, Path(self.teacher), self.nlp, self.spans_key)

    def meet_gold(self, docs: list[Doc], renaming: Renaming) -> None:
        if docs and not self.llm.examples:
            self.llm_teacher.add_examples(docs, renaming)

    def _fingerprint(self) -> str:
        return self.llm_teacher.identity

    def _teach(
        self,
        dev: list[Doc],
        spans_key: str,
        renaming: Renaming,
        announce: Callable[[TeacherFacts], None],
    ) -> TeacherFacts:
        teacher, dev_texts = self.llm_teacher, list(map(raw_text, dev))
        renaming.check(teacher.labels)
        announce(facts := TeacherFacts(teacher.labels, Score(None, 0), teacher.count_shown(dev)))
        passages = () if self.path.exists() else passages_of(self.nlp, self.inputs, self.share)
        raw, of_dev = [passage.text for passage in passages], list(teacher.passages(dev_texts))
        if of_dev:
            show(f"The LLM is scored on the passages of --dev too ({len(of_dev):,}).")
        with teacher.asked(lambda: [*raw, *of_dev]):
            if flaws := teacher.flaws(raw, "they are not learned from"):
                warnings.warn("\n".join(flaws), stacklevel=1)
            show(*(f"In --dev: {flaw}" for flaw in teacher.flaws(of_dev, MISSED)))
            if not self.path.exists():
                teacher.learn_habits(raw)
                label_texts(teacher, self.nlp, self.inputs, self.share, self.path)
            found = {text: Labelled(teacher.find(text).entities) for text in dev_texts}
        f1 = score(RenamedTeacher(_Answered(teacher.labels, found), renaming), dev, spans_key).f1
        return facts._replace(score=Score(f1, teacher.words_per_second))


class _Answered(NamedTuple):
    """Answers to be scored, which cost no further request."""

    labels: Sequence[str]
    answers: dict[str, Labelled]

    def label(self, texts: Sequence[str]) -> list[Labelled]:
        return [self.answers.get(text, Labelled([])) for text in texts]
