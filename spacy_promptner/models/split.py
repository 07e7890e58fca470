"""The model of `splitner`: detect, then classify."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy
from numpy.typing import NDArray
from spacy.util import registry
from thinc.api import Model

from ..core.decoding import Candidates, Spans
from ..core.entities import locates_only
from ..preprocess.batch import Batch
from ..preprocess.targets import mention_targets
from .branches import initialize_parts, run_parts
from .interface import (
    ClassifierModel,
    Detection,
    DetectorModel,
    Mentions,
    SpanModel,
    Task,
    make_layer,
    no_backprop,
)


@registry.architectures("spacy-promptner.Split.v1")
def build_split_v1(detector: DetectorModel | None, classifier: ClassifierModel) -> SpanModel:
    """Join two stages. With no detector, the classifier types the spans that it is given."""
    for role, stage in (("detector", detector), ("classifier", classifier)):
        if stage is not None and stage.attrs.get("stage") != role:
            raise ValueError(
                f"The model's {role} is '{stage.name}', which cannot serve as one. Name one of "
                f"the {role}s of spacy-promptner in the model's {role} section."
            )
    flat = detector is not None and detector.attrs["flat"]
    forward, init = partial(run_parts, _loss, _predict), partial(initialize_parts, _initialize)
    model = make_layer("splitner", forward, init, classifier, detector, flat=flat)
    model.set_ref("detector", detector)
    model.set_ref("classifier", classifier)
    return model


def _initialize(model: Model, task: Task) -> None:
    detector, classifier = model.maybe_get_ref("detector"), model.get_ref("classifier")
    if detector is None and locates_only(task.labels):
        raise ValueError(
            "The spans have no labels, and a model without a detector learns nothing else. "
            "Give every span a label, or use the default preset."
        )
    if detector is not None:
        classifier.set_dim("nI", detector.initialize(Y=task).get_dim("nO"), force=True)
    classifier.initialize(Y=task)
    model.set_dim("nO", len(task.labels), force=True)


def _loss(model: Model, batch: Batch) -> tuple[Any, list[Callable]]:
    detector, classifier = model.maybe_get_ref("detector"), model.get_ref("classifier")
    (detected, states, loss, _), backprop_detector = (
        ((None, None, 0.0, None), no_backprop) if detector is None else detector(batch, True)
    )
    if locates_only(batch.labels):
        return loss, [backprop_detector]
    near_misses = classifier.attrs["settings"].near_misses * classifier.shims[0].cfg["rejects"]
    is_soft = classifier.name == "splitner-pooled-classifier" and bool(near_misses)
    spans, labels, label_mask = mention_targets(batch, detected, near_misses, soft=is_soft)
    mentions = Mentions(batch.docs, batch.words, spans, states, labels, label_mask, batch.part)
    type_loss, backprop_classifier = classifier(mentions, True)
    # Of several listeners, the last in the tree must take its gradient last.
    return loss + type_loss, [backprop_classifier, backprop_detector]


def _predict(model: Model, batch: Batch) -> Candidates:
    classifier = model.get_ref("classifier")
    if batch.given is not None:
        detection = None if classifier.layers else detect(model, batch)
        spans = batch.joined(batch.given)
        return Candidates(spans, classify(model, batch, spans, detection))
    detection = model.get_ref("detector").predict(batch)
    found, head = detection.candidates, classifier.shims[0].cfg
    if locates_only(batch.labels):
        return found
    types, sure = classify(model, batch, found.spans, detection), found.scores
    head = head["branches"][batch.part - 1] if batch.part else head
    if head["rejects"]:
        # Both stages have judged whether the span is an entity: take their geometric mean.
        entity = types if head["multilabel"] else types.sum(1, keepdims=True)
        sure = numpy.sqrt(sure / entity.clip(min=1e-12))
    return Candidates(found.spans, (types * sure).clip(max=1) * detection.label_weights)


def detect(model: Model, batch: Batch) -> Detection | None:
    """Run the first stage alone, if there is one."""
    return model.get_ref("detector").predict(batch) if model.has_ref("detector") else None


def classify(
    model: Model, batch: Batch, spans: Spans, detection: Detection | None
) -> NDArray[numpy.float32]:
    """Run the second stage alone, and give each span's probability of each label."""
    states = None if detection is None else detection.states
    mentions = Mentions(batch.docs, batch.words, spans, states, part=batch.part)
    return model.get_ref("classifier").predict(mentions)
