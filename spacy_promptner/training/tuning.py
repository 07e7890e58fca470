"""The threshold that scores best on development data, and its place in a saved pipeline."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import srsly
from spacy.language import Language
from spacy.training import Example
from spacy.util import load_config, load_meta

from ..evaluation.sweep import Sweep
from ..output import write_files
from ..pipeline.storage import without_change


def tune_threshold(
    nlp: Language, name: str, examples: Sequence[Example]
) -> tuple[float, dict[str, Any]]:
    """RETURNS: The best threshold and the component's scores there. The pipe is unchanged."""
    sweep = Sweep(nlp, name, examples)
    best = sweep.best_threshold()
    return best, sweep.scores(best)


def save_threshold(model: Path, name: str, threshold: float, scores: dict[str, Any]) -> None:
    """Change the small files that hold the threshold and its scores, and no weights."""
    config = load_config(model / "config.cfg")
    config["components"][name]["threshold"] = threshold
    meta = load_meta(model / "meta.json")
    meta["performance"] = {**meta.get("performance", {}), **scores}
    state = without_change(srsly.read_json(model / name / "cfg"), "threshold")
    texts = {
        model / "config.cfg": config.to_str(),
        model / name / "cfg": srsly.json_dumps(state, indent=2),
        model / "meta.json": srsly.json_dumps(meta, indent=2),
    }
    write_files({path: text.encode() for path, text in texts.items()})
