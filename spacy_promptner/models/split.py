"""The model of `splitner`: detect, then classify."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from spacy.util import registry
from thinc.api import Model

from ..core.entities import locates_only
from ..preprocess.batch import Batch
from .interface import Lesson, Scores, Stage, Task
from .model import SpanModel


@registry.architectures("spacy-promptner.Split.v1")
def build_split_v1(detector: Any, classifier: Any) -> SpanModel:
    """Join two stages. With no detector, the classifier types the spans that it is given."""
    for role, stage in (("detector", detector), ("classifier", classifier)):
        if (stage is not None or role == "classifier") and getattr(stage, "role", None) != role:
            raise ValueError(
                f"The model's {role} is '{getattr(stage, 'name', stage)}', which cannot serve as "
                f"one. Name one of the {role}s of spacy-promptner in the model's {role} section."
            )
    is_one = detector is not None and detector.take_in(classifier)
    model = SpanModel(detector if is_one else TwoStages(detector, classifier))
    model.name = "splitner"
    return model


class TwoStages(Stage):
    """A detector, if there is one, and a classifier that is no part of its network."""

    def __init__(self, detector: Stage | None, classifier: Stage) -> None:
        super().__init__("splitner", "model", None, None)
        self.detector, self.classifier = detector, classifier
        self.is_flat = bool(detector and detector.is_flat)
        for stage in filter(None, (classifier, detector)):
            self.blocks |= stage.blocks
            self.listeners += stage.listeners

    @property
    def reach(self) -> int | None:
        return (self.detector or self.classifier).reach

    @property
    def reads_context(self) -> bool:
        return any(stage and stage.reads_context for stage in (self.detector, self.classifier))

    def replace_encoder(self, old: Model, new: Model) -> None:
        for stage in filter(None, (self.classifier, self.detector)):
            stage.replace_encoder(old, new)

    def initialize(self, task: Task) -> int:
        if self.detector is None and locates_only(task.labels):
            raise ValueError(
                "The spans have no labels, and a model without a detector learns nothing else. "
                "Give every span a label, or use the default preset."
            )
        if self.detector is None and self.classifier.encoder is None:
            raise ValueError(
                "The pooled classifier reads the detector's word states, and the model has no "
                "detector. Give the classifier an encoder section, with an encoder or a listener."
            )
        width = None if self.detector is None else self.detector.initialize(task)
        return self.classifier.initialize(task._replace(detector_width=width))

    def launch(self, batch: Batch) -> Callable[[], list[Scores]]:
        first, spans = Scores(), batch.given
        if self.detector and (spans is None or batch.detects or self.classifier.encoder is None):
            (first,) = self.detector.launch(replace(batch, given=None))()
        if spans is None and first.detected is not None:
            if locates_only(batch.labels):
                return lambda: [first]
            spans = first.detected.spans
        read = self.classifier.launch(replace(batch, given=spans, states=first.states))
        return lambda: [x._replace(detected=first.detected, weights=first.weights) for x in read()]

    def learn(self, batch: Batch) -> Lesson:
        batch = batch.learnable(discontinuous=False)
        first = self.detector.learn(batch) if self.detector else Lesson()
        if locates_only(batch.labels):
            return first
        second = self.classifier.learn(replace(batch, states=first.states, detected=first.detected))
        return Lesson(first.loss + second.loss)
