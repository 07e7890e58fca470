"""The nested detector over Docs."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, cast

import numpy
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model
from thinc.types import Floats2d

from ..core.decoding import Candidates
from ..nn.detector import NestedDetector
from ..preprocess.span_windows import check_tagging, reach_for, to_candidates, to_windows, trust_in
from ..preprocess.targets import Lessons
from .encoders.states import word_states
from .interface import Batch, Task
from .loop import enrich
from .shim import TorchShim
from .stages import Detection, DetectorModel, surface_sizes
from .warm_start import added_labels, build_head, start_encoder


@dataclass(frozen=True)
class _Settings:
    """thinc does not save an object like this with the weights, so the config stays in charge."""

    floor: float


@registry.architectures("spacy-promptner.NestedDetector.v1")
def build_nested_detector_v1(
    encoder: Model[list[Doc], list[Floats2d]],
    width: int = 128,
    lstm: bool = True,
    characters: bool = True,
    patterns: bool = True,
    filters: int = 2,
    feature_width: int = 96,
    floor: float = 0.05,
    rate_scale: float = 5.0,
    tagging: float = 1.0,
) -> DetectorModel:
    """Build a detector that scores every span. docs/splitner.md explains each setting."""
    if width < 1 or not 0 <= floor < 1:
        raise ValueError(
            f"The detector has width = {width} and floor = {floor}. Set a width of at least 1, "
            "and a floor from 0 to below 1."
        )
    surface = surface_sizes(characters, patterns, filters, feature_width)
    sizes = {"width": width, "lstm": lstm, "surface": surface, "tagging": check_tagging(tagging)}
    attrs = {"sizes": sizes, "reach": reach_for(0)}
    attrs |= {"stage": "detector", "flat": False, "settings": _Settings(floor)}
    return Model(
        "splitner-nested-detector",
        _forward,
        init=_initialize,
        layers=[encoder],
        dims={"nO": None},
        attrs={"dropout_rate": 0.0, **attrs},
        shims=[TorchShim(NestedDetector, rate_scale=rate_scale)],
    )


def _initialize(model: Model, X: Any = None, Y: Task | None = None) -> None:
    assert Y is not None
    width = start_encoder(model.layers[0], Y)
    model.set_dim("nO", width, force=True)
    model.attrs["reach"] = max(reach_for(Y.longest_entity), Y.inherits * model.attrs["reach"])
    sizes = {"input_width": width, "n_labels": len(Y.labels), **model.attrs["sizes"]}
    shim = cast(TorchShim, model.shims[0])
    build_head(shim, {**sizes, "added": added_labels(shim, Y)}, Y)


def _forward(model: Model, batch: Batch, is_train: bool) -> tuple[Detection, Callable]:
    shim, reach = cast(TorchShim, model.shims[0]), model.attrs["reach"]
    encoded, backprop_encoder = word_states(model.layers[0], batch.docs, is_train, shim)
    with shim.running(is_train=is_train, dropout=model.attrs["dropout_rate"]) as network:
        reads_tags = is_train or (network.tags is not None and network.tags.added)
        texts = enrich(network.enrich, batch.docs, encoded, overwrite=not reads_tags)
        states = [text.states for text in texts]
        if not is_train:
            floor = model.attrs["settings"].floor
            found = ((at, network(words, floor)[0]) for at, words in to_windows(texts, reach))
            spans = to_candidates(found, len(texts), 1)
            trust = trust_in(network.tags, encoded, spans)
            return Detection(spans, states, trust=trust), lambda weight: []
        # With no floor, the classifier has near misses to learn from however good this gets.
        lessons = Lessons(batch, texts, network.tags, encoded)
        results = [(at, network(words, 0.0, gold)) for at, words, gold in lessons.windows(reach)]
        loss = lessons.loss([loss for _, (_, loss) in results])
    (joined,) = to_candidates(((places, spans) for places, (spans, _) in results), 1, 1)
    shared = [vectors.detach().requires_grad_() for vectors in states]

    def backprop(weight: float) -> list[Doc]:
        if loss is not None:
            # One pass back through the shared layers serves both stages.
            pairs = zip(states, shared, strict=True)
            borrowed = sum((own * lent.grad).sum() for own, lent in pairs if lent.grad is not None)
            shim.backward(weight * loss + borrowed, loss.new_ones(()))
        return backprop_encoder()

    candidates = _part(joined, lessons.lengths)
    return Detection(candidates, shared, 0.0 if loss is None else loss.item()), backprop


def _part(joined: Candidates, lengths: list[int]) -> list[Candidates]:
    """Give back to each text the spans that lie within it."""
    first, last = joined.spans.T
    parts = []
    for start, end in pairwise([0, *accumulate(lengths)]):
        inside = numpy.nonzero((start <= first) & (last <= end))
        parts.append(Candidates(joined.spans[inside] - start, joined.scores[inside]))
    return parts
