"""What passes between the two stages. Offsets count words, and ends are exclusive."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray
from spacy.tokens import Doc
from thinc.api import Model
from torch import Tensor

from ..core.decoding import Candidates
from .interface import Batch

Spans = NDArray[numpy.int64]
"""(spans, 2): Starts and ends."""


class Detection(NamedTuple):
    """Each Doc's spans, with one score each, and its (words, width) states; a loss in training.

    The backprop callback takes the loss's weight. It also takes back the `.grad` of the states,
    so a classifier that reads them goes first.

    trust: In prediction, any (spans, labels) factors for each Doc's final scores.
    """

    candidates: Sequence[Candidates]
    states: Sequence[Tensor]
    loss: float = 0.0
    trust: Sequence[NDArray[numpy.float32]] = ()


class Mentions(NamedTuple):
    """The spans to type in each Doc, and the detector's states if there is one.

    labels (mentions, labels): In training, True on each right label, through all the Docs.
    unannotated (mentions, labels): True on labels that may be right although the gold lacks them.
    """

    docs: list[Doc]
    spans: Sequence[Spans]
    states: Sequence[Tensor]
    labels: NDArray[numpy.bool_] | None = None
    unannotated: NDArray[numpy.bool_] | None = None


class Typing(NamedTuple):
    """Each Doc's (mentions, labels) probabilities in prediction; a loss in training."""

    scores: Sequence[NDArray[numpy.float32]] = ()
    loss: float = 0.0


DetectorModel = Model[Batch, Detection]
ClassifierModel = Model[Mentions, Typing]


def as_spans(bounds: Any) -> Spans:
    return numpy.array(list(bounds), dtype="int64").reshape(-1, 2)


def surface_sizes(characters: bool, patterns: bool, filters: int, width: int) -> dict[str, Any]:
    """Check a detector's settings, and give them as `Surface` takes them."""
    if filters < 1 or width < 3:
        raise ValueError(
            f"The detector has filters = {filters} and feature_width = {width}. Set at least 1 "
            "and 3. To go without the features, set characters and patterns to false."
        )
    return {"characters": characters, "patterns": patterns, "filters": filters, "width": width}
