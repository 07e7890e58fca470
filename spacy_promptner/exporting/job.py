"""`export` from start to end: float32 graphs first, and then int8 if that keeps the accuracy."""

import warnings
from pathlib import Path
from typing import Literal, cast

from spacy.language import Language

from ..core.aims import scope
from ..evaluation.trial import Trial
from ..pipeline.base import SpanPipe
from ..pipeline.serialization.card import encoder_facts
from ..pipeline.serialization.folders import load_pipeline, save_pipeline
from .comparison import Result, compare, find_loss
from .packaging import set_requirements
from .pipeline import quantise, to_graphs

Precision = Literal["auto", "int8", "float32"]


def write_export(
    copy: Language, trial: Trial, folder: Path, precision: Precision
) -> dict[str, Result]:
    """Save an export, and use up `copy`, which is the trial's pipeline loaded a second time.

    RETURNS: The results of the original and of each precision that was tried. The last is saved.
    """
    name, results = trial.name, {}
    facts = cast(SpanPipe, copy.get_pipe(name)).cfg["facts"] | encoder_facts(copy, name)
    to_graphs(copy, name)
    set_requirements(copy)
    for _, own in copy.components:
        if isinstance(own, SpanPipe):
            own.seen = None  # also of the components that stay as they are
    save_pipeline(copy, folder)
    for form in ["int8", "float32"] if precision == "auto" else [precision]:
        nlp = load_pipeline(str(folder.absolute()))
        if form == "int8" and not quantise(nlp, name, trial.examples):
            cause = "Most of this encoder's weights cannot be stored in int8"
            if precision == "int8":
                raise ValueError(f"{cause}. Give --precision float32.")
            warnings.warn(f"{cause}, so the export is in float32.", stacklevel=1)
            continue
        results["Original"], results[form] = compare([trial.nlp, nlp], name, trial.examples)
        pipe = cast(SpanPipe, nlp.get_pipe(name))
        if not (loss := find_loss(results["Original"], results[form], pipe)):
            break
    pipe.cfg["facts"] = facts | {"precision": form}
    if aim := pipe.cfg["aim"]:
        missed = [scope(x) for x, value in results[form].reached.items() if value < aim.goals[x]]
        if missed:
            warnings.warn(
                f"On this data the export misses its aim, {aim}: see the {aim.metric} "
                f"{' and '.join(missed)}.",
                stacklevel=1,
            )
        if (missed or loss) and (aimed := pipe.cfg["aimed"]):  # so the card does not claim it
            pipe.cfg["aimed"] = aimed._replace(standings=())
    nlp.meta["performance"] = {**nlp.meta.get("performance", {}), **results[form].scores}
    save_pipeline(nlp, folder)
    return results
