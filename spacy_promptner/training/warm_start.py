"""What `--from` brings to a config: the source's preset and settings."""

import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from spacy import util
from thinc.api import Config

from ..core.defaults import LEFT_OUT
from ..pipeline.predicting import ENTS_SETTINGS
from ..pipeline.warm_start import SourceModel, design, differences, load_source
from ..util.atomic import holds
from ..weights.encoder import Encoder
from ..weights.pretrained import gains_from_context
from .checkpoints import BEST, LAST, load_state
from .config.presets import list_presets, load_preset

_KIND = "@architectures"


def check_source_apart(source: str, output: Path) -> None:
    """Refuse an output, file or folder, that would write to the source."""
    folder = Path(source)
    if holds(folder, output) or any(holds(output / name, folder) for name in (BEST, LAST)):
        raise ValueError(f"Writing to {output} would change {source}. Name another OUTPUT.")


def open_source(path: str, component: str | None) -> SourceModel:
    """Load a source, and give it back its local encoder, whose path only its run's folder has."""
    source, folder = load_source(path, component), Path(path).resolve()
    paths = source.nlp.config["paths"]
    if paths.get("encoder") == LEFT_OUT and folder.name in (BEST, LAST):
        with suppress(ValueError):  # as for the output of `spacy train`
            state = load_state(folder.parent)
            typed = state["options"]["encoder"] if state else LEFT_OUT
            if state and (encoder := Path(state["cwd"], typed)).is_dir():
                is_here = Path(typed).resolve() == encoder.resolve()
                paths["encoder"] = typed if is_here else str(encoder)
    return source


def closest_preset(source: SourceModel) -> str:
    """Give the preset whose model is most like the source's, to train it in the same way."""
    theirs = design(source.nlp, source.name)["model"]

    def distance(preset: str) -> tuple[int, int, bool]:
        ours = load_preset(source.factory, preset, {})["components"][source.factory]["model"]
        found = list(differences(theirs, ours))
        n_parts = sum(isinstance(old, dict) or isinstance(new, dict) for _, old, new in found)
        n_parts += sum(setting.endswith(_KIND) for setting, _, _ in found)
        return n_parts, len(found), preset != "default"

    return min(list_presets()[source.factory], key=distance)


def encoder_name(source: SourceModel) -> str:
    settings = design(source.nlp, source.name)
    names = [v for k, v in util.dict_to_dot(settings).items() if k.endswith("encoder.name")]
    return str(settings.get("transformer") or names[0])


def adopt_pipeline(config: Config, name: str, source: SourceModel) -> None:
    """Have a preset start from the source, and read and write Docs as that does."""
    config["initialize"]["components"] = {name: {"start_from": source.path}}
    config["components"][name].update({x: source.pipe.cfg[x] for x in ENTS_SETTINGS})
    taken = (source.name, source.upstream)
    if others := [other for other in source.nlp.component_names if other not in taken]:
        warnings.warn(
            f"The new pipeline leaves out the source's components {others}. After training, "
            "nlp.add_pipe(name, source=...) puts one back.",
            stacklevel=2,
        )


def adopt_context(component: dict[str, Any], source: SourceModel) -> None:
    """State the source's context, since the data is read before its weights are taken."""
    for name, block in source.pipe.model.blocks.items():
        if isinstance(block, Encoder) and (
            block.reads_context or gains_from_context(block.module.transformer.config)
        ):
            with suppress(KeyError):  # another design, which a later check refuses
                util.dot_to_object(component["model"], name)["context"] = block.collator.context


def adopt_tokenizer(config: Config, source: SourceModel) -> None:
    config["nlp"]["tokenizer"] = source.nlp.config.interpolate()["nlp"]["tokenizer"]
    config["initialize"]["before_init"]["source"] = source.path


def adopt_design(component: dict[str, Any], source: SourceModel) -> None:
    """Give a preset's component the source's model. The learning rates stay the preset's."""
    encoder = encoder_name(source)

    def merge(ours: Any, theirs: Any) -> Any:
        if not isinstance(theirs, dict):
            return "${paths.encoder}" if theirs == encoder else theirs
        is_alike = isinstance(ours, dict) and ours.get(_KIND) == theirs.get(_KIND)
        ours = ours if is_alike else {}
        merged = {key: merge(ours.get(key), value) for key, value in theirs.items()}
        return merged | {key: value for key, value in ours.items() if key == "rate_scale"}

    component["model"] = merge(component["model"], design(source.nlp, source.name)["model"])
    if "candidates_key" in component:
        component["candidates_key"] = source.pipe.cfg["candidates_key"]
