"""The shipped configs."""

import fnmatch
from functools import cache
from importlib import import_module
from importlib.resources import files
from inspect import signature
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.util import CONFIG_SECTION_ORDER, load_config_from_str, registry
from thinc.api import Config

from ....core.defaults import ENCODER

_CONFIGS = files(__name__)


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
    """Name each component's presets."""
    presets: dict[str, list[str]] = {}
    for name in sorted(fnmatch.filter((file.name for file in _CONFIGS.iterdir()), "*_*.cfg")):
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
    return load_config_from_str(preset_text(component, preset), overrides, interpolate=False)


@cache
def preset_text(component: str, preset: str) -> str:
    """Write a preset out in full. Its file holds only what differs from the defaults."""
    texts = [(_CONFIGS / f"{x}.cfg").read_text("utf-8") for x in ("base", f"{component}_{preset}")]
    config, own = (load_config_from_str(text, interpolate=False) for text in texts)
    import_module(f"....pipeline.{component}", __package__)  # which registers its factory
    usual = Language.get_factory_meta(component).default_config or {}
    config["components"] = {component: {k: v for k, v in usual.items() if k != "scorer"}}
    config["paths"]["encoder"] = ENCODER
    config = config.merge(own)
    config["nlp"]["pipeline"] = sorted(config["components"], key=lambda name: name == component)
    config["components"][component] = _with_defaults(config["components"][component])
    sections = config.to_str(interpolate=False).split("\n\n")
    order = {f"[{name}": i for i, name in enumerate(CONFIG_SECTION_ORDER)}
    paths = {text: text.partition("]")[0].split(".") for text in sections}
    sections.sort(key=lambda text: (order[paths[text][0]], paths[text]))  # each under its parent
    return "\n\n".join([texts[1].partition("\n\n")[0], *sections]) + "\n"


def _with_defaults(block: dict[str, Any]) -> dict[str, Any]:
    if name := block.get("@architectures"):
        settings = signature(registry.architectures.get(name)).parameters.values()
        usual = {x.name: x.default for x in settings if x.default is not x.empty}
        usual |= {"name": "${paths.encoder}"} if "name" in usual else {}
        block = {"@architectures": name} | usual | block
    return {key: _with_defaults(x) if isinstance(x, dict) else x for key, x in block.items()}
