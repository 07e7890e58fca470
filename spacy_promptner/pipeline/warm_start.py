"""Starting from a trained pipeline: finding its component, checking it, and taking its weights."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from spacy.language import Language

from ..core.aims import Aimed, in_force
from ..core.calibration import Calibration
from ..core.defaults import FACTORIES, LEFT_OUT
from ..data.stats.counts import CorpusStats
from ..models.interface import NO_TRAINING
from .serialization.folders import load_pipeline
from .serialization.private_settings import public_name
from .serialization.state import blank_state

# These settings shape no weight, so they may differ from the source's.
_FREE = {"batch_pieces", "mask_rate", "precision", "rate_scale", "window", "grad_factor"}
_FREE |= {"context", "decoding", "filling", "max_words", "reread", "floor", "loss", "names"}
_FREE |= {"noise", "upstream", "compile"}


class SourceModel(NamedTuple):
    path: str
    nlp: Language
    name: str

    @property
    def pipe(self) -> Any:
        return self.nlp.get_pipe(self.name)

    @property
    def factory(self) -> str:
        return self.nlp.get_pipe_meta(self.name).factory

    @property
    def upstream(self) -> str | None:
        """The transformer that the component listens to."""
        return _upstream(self.nlp, self.name)


def load_source(path: str, name: str | None) -> SourceModel:
    """Load a pipeline to start from. Of several components, take the one with this name."""
    nlp = load_pipeline(path)
    names = [x for x in nlp.component_names if nlp.get_pipe_meta(x).factory in FACTORIES]
    name = name or FACTORIES[0]
    if name not in names and len(names) != 1:
        raise ValueError(
            f"Cannot start from '{path}', whose components are {nlp.component_names}. It needs "
            "one promptner or splitner, or one that is named like the new component."
        )
    source = SourceModel(path, nlp, name if name in names else names[0])
    if not source.pipe.model.has_dim("nO"):
        raise ValueError(f"Cannot start from '{path}': it has no weights. Name a trained pipeline.")
    if source.pipe.model.stage.is_exported:
        raise ValueError(f"Cannot start from '{path}'. {NO_TRAINING}")
    for needed in filter(None, [source.upstream, source.name]):
        nlp.enable_pipe(needed)
    return source


def check_design(source: SourceModel, nlp: Language, name: str) -> None:
    theirs, ours = design(source.nlp, source.name), design(nlp, name)
    found = [
        f"{key} is {a!r:.80} there and {b!r:.80} here" for key, a, b in differences(theirs, ours)
    ]
    if found:
        raise ValueError(
            f"Cannot start '{name}' from '{source.path}', which has another encoder or "
            f"architecture: {'; '.join(found)}. Use the source's settings, which "
            "`spacy promptner train --from` does where none are given, or another source."
        )


def take_weights(source: SourceModel, nlp: Language | None, name: str) -> None:
    """Copy the component's model, and the transformer if it listens to one."""
    if nlp is None:
        raise ValueError(f"start_from needs the pipeline of '{name}'. Pass it as nlp.")
    check_design(source, nlp, name)
    model = nlp.get_pipe(name).model  # type: ignore[attr-defined]
    if model.has_dim("nO"):
        model.set_dim("nO", len(source.pipe.labels), force=True)
    model.from_bytes(source.pipe.model.to_bytes())
    take_transformer(source, nlp, name)


def take_transformer(source: SourceModel | None, nlp: Language, name: str) -> None:
    """Before the pipeline is initialised, this spares it the loading of the pretrained one."""
    if source and (upstream := _upstream(nlp, name)):
        trained: Any = source.nlp.get_pipe(str(source.upstream))
        nlp.get_pipe(upstream).model.from_bytes(trained.model.to_bytes())  # type: ignore[attr-defined]


def inherited_state(
    source: SourceModel | None, parts: list[list[str]], kept: list[str], stats: CorpusStats
) -> dict[str, Any]:
    """Give the pipe's settings that follow from the data, and from the source if there is one.

    parts: The labels that the new model's trunk and each of its branches answer for.
    """
    cfg = source.pipe.cfg if source else blank_state()
    labels, is_frozen = [label for part in parts for label in part], bool(kept and parts[1:])
    nesting = set(cfg["labels"]).difference(cfg["unnested"]) | stats.self_nesting.difference(kept)
    lines = cfg["branch_calibrations"]
    branches = {label: lines.get(label, Calibration()) for part in parts[1:] for label in part}
    is_same = is_frozen or set(cfg["labels"]) <= set(labels)
    return {
        "calibration": cfg["calibration"] if is_same else Calibration(),
        "branch_calibrations": branches,
        "tuned_repeats": cfg["tuned_repeats"] if is_same else 0.0,
        "aim": cfg["aim"],
        "aimed": _inherited_thresholds(cfg, kept if is_frozen else []) if is_same else None,
        "unnested": [label for label in labels if label not in nesting],
        "reads_glue": cfg["reads_glue"] or (stats.shows_glue and not kept),
    }


def _inherited_thresholds(cfg: dict[str, Any], frozen: list[str]) -> Aimed | None:
    """What was measured still holds only for labels whose weights do not change."""
    if cfg["aim"] is None:
        return None
    aimed = in_force(cfg["aimed"], cfg["threshold"])
    return aimed._replace(standings=tuple(x for x in aimed.standings if x.label in frozen))


def design(nlp: Language, name: str) -> dict[str, Any]:
    """Give the component's factory and model block, and the name of any shared encoder."""
    components = nlp.config.interpolate()["components"]
    upstream = _upstream(nlp, name)
    shared = {"transformer": components[upstream]["model"]["name"]} if upstream else {}
    return {key: components[name][key] for key in ("factory", "model")} | shared


def differences(
    theirs: dict[str, Any], ours: dict[str, Any], prefix: str = ""
) -> Iterator[tuple[str, Any, Any]]:
    """Yield each setting that differs and both values. Under another architecture, that alone."""
    kinds = [key for key in ("factory", "@architectures") if theirs.get(key) != ours.get(key)]
    for key in kinds or [key for key in ours if key in theirs and key not in _FREE]:
        old, new = theirs.get(key), ours.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            yield from differences(old, new, f"{prefix}{key}.")
        elif old != new and not (old == LEFT_OUT == public_name(str(new))):  # any folder may be it
            yield prefix + key, old, new


def _upstream(nlp: Language, name: str) -> str | None:
    for other, pipe in nlp.components:
        if name in getattr(pipe, "listening_components", ()):
            return other
    return None
