"""What the two default models share: from Docs to scored spans, or to a loss."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

import numpy
from thinc.api import Model

from ..core.calibration import sigmoid
from ..core.decoding import Candidates
from ..preprocess.batch import Batch
from ..preprocess.span_windows import reach_for
from ..preprocess.targets import SpanTargets
from ..preprocess.whitespace import N_KINDS
from . import loop
from .encoders.states import word_states
from .interface import Array, Detection, Task, no_backprop
from .warm_start import build_head, start_encoder

if TYPE_CHECKING:
    from .shim import TorchShim


def span_finder_attrs(**sizes: Any) -> dict[str, Any]:
    """Check the settings that shape a `SpanNetwork`, and give the attributes of its layer."""
    if sizes["tagging"] < 0:
        raise ValueError(f"The model has tagging = {sizes['tagging']}. Set a weight of 0 or more.")
    return {"sizes": sizes, "reach": reach_for(0)}


def start_span_finder(model: Model, task: Task, **sizes: Any) -> int:
    """Build the network for the task, and give the width of the word states."""
    shim, width = cast("TorchShim", model.shims[0]), start_encoder(model.layers[0], task)
    model.attrs["reach"] = max(reach_for(task.longest_entity), task.inherits * model.attrs["reach"])
    sizes |= {
        "input_width": width,
        "n_labels": len(task.labels),
        "n_gaps": N_KINDS,
        **model.attrs["sizes"],
    }
    build_head(shim, sizes, task)
    return width


def find_spans(
    model: Model, batch: Batch, is_train: bool, *, n_scores: int, floor: float = 0.0
) -> tuple[Detection, Callable]:
    """Encode, add word features, and score windows. A span gets `n_scores` scores."""
    shim = cast("TorchShim", model.shims[0]).part(batch.part)
    words, reach = batch.words, model.attrs["reach"]
    if batch.states is None:
        states, backprop = word_states(model.layers[0], batch.docs, words, is_train, shim)
    else:
        states, backprop = shim.tensor(batch.states), no_backprop
    added = list(shim.cfg.get("added", ())) if shim.cfg["tagging"] else []
    n_tagged = len(batch.labels) * bool(shim.cfg["tagging"] and (is_train or added))
    with shim.running(is_train=is_train, dropout=model.attrs["dropout_rate"]):
        states, tags = loop.add_word_features(
            shim, states, words, n_tagged=n_tagged, in_place=not is_train
        )
        if is_train:
            return _train(shim, batch, states, tags, reach), backprop
        found = loop.score_windows(shim, states, words, reach=reach, floor=floor, n_scores=n_scores)
    # In format 1, a label could be added without a branch. The span layers give it to many a span
    # that is merely none of the old ones, so its score is multiplied by that of its closing tag.
    weights = numpy.ones((len(found.spans), len(batch.labels)), "float32")
    if added:
        weights[:, added] = sigmoid(shim.numpy(tags)[found.spans[:, 1] - 1, 1][:, added])
    return Detection(found, states, label_weights=weights), backprop


def typed_spans(model: Model, batch: Batch) -> Candidates:
    """Predict with a network that gives each span a score for each label."""
    found, _ = find_spans(model, batch, False, n_scores=len(batch.labels))
    return found.candidates._replace(scores=found.candidates.scores * found.label_weights)


def detect_spans(model: Model, batch: Batch, is_train: bool) -> tuple[Detection, Callable]:
    """Run a network that gives each span one score."""
    return find_spans(model, batch, is_train, n_scores=1, floor=model.attrs["settings"].floor)


def _train(shim: "TorchShim", batch: Batch, states: Array, tags: Array, reach: int) -> Detection:
    """Sum the losses for each gold entity. Keep any spans that are found, for a classifier."""
    targets, loss, found = SpanTargets(batch), 0.0, []
    with_gaps = bool(shim.cfg.get("n_sharing"))
    for windows, *gold in targets.collate(reach, with_gaps=with_gaps, scale=shim.scale):
        own_tags, own_states = (shim.take(each, windows.places) for each in (tags, states))
        part, spans = shim.run("window_loss", own_tags, *gold, own_states, *windows.inputs)
        loss += part
        found += [(windows, spans)] * (spans is not None)
    if len(targets.places):
        logits = shim.take(tags, targets.places)
        loss += shim.run("tag_loss", logits, targets.word_tags(), targets.label_mask)
    spans, scores, *_ = loop.gather(shim, found, floor=0.0, n_scores=1)
    docs = numpy.searchsorted(batch.words.bounds, spans - [0, 1], "right")
    inside = docs[:, 0] == docs[:, 1]
    loss /= max(float(targets.probabilities.sum()), 1)
    return Detection(Candidates(spans[inside], scores[inside]), states, loss)
