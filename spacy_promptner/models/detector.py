"""The default detector of `splitner`."""

from types import SimpleNamespace
from typing import Any

from spacy.util import registry
from thinc.api import Model

from ..nn.detector import NestedDetector
from .interface import DetectorModel, Task, make_layer
from .shim import TorchShim
from .span_finder import detect_spans, span_finder_attrs, start_span_finder


@registry.architectures("spacy-promptner.NestedDetector.v1")
def build_nested_detector_v1(
    encoder: Model,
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
    attrs = span_finder_attrs(width=width, lstm=lstm, surface=surface, tagging=tagging)
    attrs |= {"stage": "detector", "flat": False, "settings": SimpleNamespace(floor=floor)}
    shim = TorchShim(NestedDetector, rate_scale=rate_scale)
    name = "splitner-nested-detector"
    return make_layer(name, detect_spans, _initialize, encoder, shim, **attrs)


def surface_sizes(characters: bool, patterns: bool, filters: int, width: int) -> dict[str, Any]:
    """Check a detector's settings, and give them as `Surface` takes them."""
    if filters < 1 or width < 3:
        raise ValueError(
            f"The detector has filters = {filters} and feature_width = {width}. Set at least 1 "
            "and 3. To go without the features, set characters and patterns to false."
        )
    return {"characters": characters, "patterns": patterns, "filters": filters, "width": width}


def _initialize(model: Model, task: Task) -> None:
    model.set_dim("nO", start_span_finder(model, task), force=True)
