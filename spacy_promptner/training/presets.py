"""The shipped configs, and a schedule sized from the data."""

from importlib.resources import files
from math import ceil
from typing import Any, NamedTuple

from spacy.util import load_config_from_str
from thinc.api import Config

_CONFIGS = files(__package__) / "configs"
_MIN_BATCH_WORDS = 100
_EPOCHS = 5
_MAX_EPOCHS = 60
_MIN_STEPS = 500
_MAX_STEPS_UNSAVED = 500


class PresetDefaults(NamedTuple):
    """Where a preset departs from the usual run.

    tunes: False where every span that the model finds or is given is to be returned.
    keeps_rate_up_to: An encoder whose usual rate is at most this trains at the preset's own.
    """

    epochs: int | None = None
    tunes: bool = True
    keeps_rate_up_to: float = 0.0


_SPLIT_NER = PresetDefaults(epochs=20, tunes=False, keeps_rate_up_to=5e-5)  # base-size and larger
_DEFAULTS = {
    ("promptner", "paper"): PresetDefaults(epochs=50),
    ("splitner", "paper"): _SPLIT_NER,
    ("splitner", "single_qa"): _SPLIT_NER,
    ("splitner", "single_seqtag"): _SPLIT_NER,
    ("splitner", "classifier"): PresetDefaults(tunes=False),
}


def defaults_of(component: str, preset: str) -> PresetDefaults:
    return _DEFAULTS.get((component, preset), PresetDefaults())


def list_presets() -> dict[str, list[str]]:
    """RETURNS: The names of each component's presets."""
    presets: dict[str, list[str]] = {}
    for name in sorted(file.name for file in _CONFIGS.iterdir() if file.name.endswith(".cfg")):
        component, _, preset = name.removesuffix(".cfg").partition("_")
        presets.setdefault(component, []).append(preset)
    return presets


def load_preset(component: str, preset: str, overrides: dict[str, Any]) -> Config:
    presets = list_presets()
    if component not in presets:
        raise ValueError(f"There is no component '{component}'. Choose from {list(presets)}.")
    if preset not in presets[component]:
        raise ValueError(
            f"'{component}' has no preset '{preset}'. Choose from {presets[component]}."
        )
    text = (_CONFIGS / f"{component}_{preset}.cfg").read_text(encoding="utf-8")
    return load_config_from_str(text, overrides=overrides, interpolate=False)


def batch_words(n_words: int, most: int) -> int:
    """Small corpora get small batches, and so more updates from each pass."""
    return min(max(n_words // 30, _MIN_BATCH_WORDS), most)


class Schedule(NamedTuple):
    max_steps: int
    eval_frequency: int


def size_schedule(steps_per_epoch: int, epochs: int | None) -> Schedule:
    """Plan the updates and checkpoints. Small corpora get more epochs unless told otherwise."""
    if epochs is None:
        epochs = min(max(_EPOCHS, ceil(_MIN_STEPS / steps_per_epoch)), _MAX_EPOCHS)
    steps = epochs * steps_per_epoch
    checkpoints = max(min(epochs, 10), ceil(steps / _MAX_STEPS_UNSAVED))
    return Schedule(steps, steps // checkpoints)
