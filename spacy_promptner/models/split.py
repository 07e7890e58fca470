"""The model of `splitner`: detect, then classify."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import Any

import numpy
from numpy.typing import NDArray
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model

from ..core.decoding import Candidates
from ..core.entities import locates_only
from ..preprocess.span_windows import weigh
from .interface import Batch, Output, SpanModel, Task
from .stages import ClassifierModel, Detection, DetectorModel, Mentions, Spans, as_spans

_MIN_NEAR_MISSES = 4


@registry.architectures("spacy-promptner.Split.v1")
def build_split_v1(detector: DetectorModel | None, classifier: ClassifierModel) -> SpanModel:
    """Join two stages. With no detector, the classifier types the spans that it is given."""
    for role, stage in (("detector", detector), ("classifier", classifier)):
        if stage is not None and stage.attrs.get("stage") != role:
            raise ValueError(
                f"The model's {role} is '{stage.name}', which cannot serve as one. Name one of "
                f"the {role}s of spacy-promptner in the model's {role} section."
            )
    # Of several listeners, the last must take its gradient last, and the detector does.
    layers: list[Model] = [classifier] if detector is None else [classifier, detector]
    return Model(
        "splitner",
        _forward,
        init=_initialize,
        layers=layers,
        dims={"nO": None},
        attrs={"flat": detector is not None and detector.attrs["flat"]},
        refs={"detector": detector, "classifier": classifier},
    )


def _initialize(model: Model, X: Any = None, Y: Task | None = None) -> None:
    assert Y is not None
    detector, classifier = model.maybe_get_ref("detector"), model.get_ref("classifier")
    if detector is None and locates_only(Y.labels):
        raise ValueError(
            "The spans have no labels, and a model without a detector learns nothing else. "
            "Give every span a label, or use the default preset."
        )
    if detector is not None:
        classifier.set_dim("nI", detector.initialize(Y=Y).get_dim("nO"), force=True)
    classifier.initialize(Y=Y)
    model.set_dim("nO", len(Y.labels), force=True)


def _forward(model: Model, batch: Batch, is_train: bool) -> tuple[Output, Callable]:
    if not is_train:
        return Output(_predict(model, batch)), lambda weight: []
    detector, classifier = model.maybe_get_ref("detector"), model.get_ref("classifier")
    detection, backprop_detector = Detection((), ()), None
    if detector is not None:
        detection, backprop_detector = detector(batch, True)
        if locates_only(batch.labels):
            return Output(loss=detection.loss), backprop_detector
    near_misses = classifier.attrs["settings"].near_misses * classifier.shims[0].cfg["rejects"]
    spans, labels = _lessons(batch, detection.candidates, near_misses)
    unannotated = batch.each_unannotated().repeat([len(found) for found in spans], 0)
    typing, backprop_classifier = classifier(
        Mentions(batch.docs, spans, detection.states, labels, unannotated), True
    )

    def backprop(weight: float) -> list[Doc]:
        backprop_classifier(weight)
        if backprop_detector is not None:
            backprop_detector(weight)
        return []

    return Output(loss=detection.loss + typing.loss), backprop


def _lessons(
    batch: Batch, detected: Sequence[Candidates], near_misses: float
) -> tuple[list[Spans], NDArray[numpy.bool_]]:
    """Pick the mentions to train on: the gold, and the batch's likeliest wrong detections."""
    labelled: list[dict[tuple[int, int], list[int]]] = [{} for _ in batch.docs]
    for mentions, gold in zip(labelled, batch.gold, strict=True):
        for start, end, label in gold or ():
            mentions.setdefault((start, end), []).append(batch.labels.index(label))
    if near_misses:
        wrong = [
            (-score, i, (start, end))
            for i, found in enumerate(detected)
            for (start, end), (score,) in zip(
                found.spans.tolist(), found.scores.tolist(), strict=True
            )
            if batch.gold[i] is not None and (start, end) not in labelled[i]
        ]
        count = max(ceil(near_misses * sum(map(len, labelled))), _MIN_NEAR_MISSES)
        for _, i, span in sorted(wrong)[:count]:
            labelled[i][span] = []
    rows = [row for mentions in labelled for row in mentions.values()]
    labels = numpy.zeros((len(rows), len(batch.labels)), "bool")
    for i, row in enumerate(rows):
        labels[i, row] = True
    return [as_spans(mentions) for mentions in labelled], labels


def _predict(model: Model, batch: Batch) -> list[Candidates]:
    if batch.given is not None:
        reads_detector = model.get_ref("classifier").attrs["settings"].reads_detector
        detection = detect(model, batch) if reads_detector else Detection((), ())
        return list(map(Candidates, batch.given, classify(model, batch, batch.given, detection)))
    detection = detect(model, batch)
    if locates_only(batch.labels):
        return list(detection.candidates)
    spans = [found.spans for found in detection.candidates]
    head = model.get_ref("classifier").shims[0].cfg
    candidates = []
    for found, types in zip(
        detection.candidates, classify(model, batch, spans, detection), strict=True
    ):
        if head["rejects"]:
            # Both stages have judged whether the span is an entity: take their geometric mean.
            entity = types if head["multilabel"] else types.sum(1, keepdims=True)
            scores = types * numpy.sqrt(found.scores / entity.clip(min=1e-12))
        else:
            scores = types * found.scores
        candidates.append(Candidates(found.spans, scores.clip(max=1)))
    return weigh(candidates, detection.trust)


def detect(model: Model, batch: Batch) -> Detection:
    """Run the first stage alone, if there is one."""
    detector = model.maybe_get_ref("detector")
    return Detection((), ()) if detector is None else detector.predict(batch)


def classify(
    model: Model, batch: Batch, spans: Sequence[Spans], detection: Detection
) -> Sequence[NDArray[numpy.float32]]:
    """Run the second stage alone. RETURNS: Each Doc's (spans, labels) probabilities."""
    return model.get_ref("classifier").predict(Mentions(batch.docs, spans, detection.states)).scores
