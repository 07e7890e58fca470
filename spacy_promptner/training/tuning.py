"""The calibration and threshold that fit development data, and their place in a pipeline."""

from pathlib import Path
from typing import Any

import srsly
from spacy.util import load_config, load_meta

from ..calibration import Calibration
from ..evaluation.sweep import Sweep
from ..output import write_files
from ..pipeline.storage import retuned

# Most candidates score near 0. The line is to fit the others, which a threshold may return.
_LOWEST_FITTED = 0.1


def calibrate(sweep: Sweep) -> Calibration:
    """Fit the pipe's calibration to the sweep's data. RETURNS: The new one."""
    sweep.pipe.cfg["calibration"] = Calibration()
    calibration = Calibration.fit(*sweep.outcomes(_LOWEST_FITTED))
    sweep.pipe.cfg["calibration"] = calibration
    return calibration


def save_tuning(
    model: Path, name: str, calibration: Calibration, threshold: float, scores: dict[str, Any]
) -> None:
    """Change the small files that hold these, and no weights."""
    config = load_config(model / "config.cfg")
    config["components"][name]["threshold"] = threshold
    meta = load_meta(model / "meta.json")
    meta["performance"] = {**meta.get("performance", {}), **scores}
    state = retuned(srsly.read_json(model / name / "cfg"), calibration)
    texts = {
        model / "config.cfg": config.to_str(),
        model / name / "cfg": srsly.json_dumps(state, indent=2),
        model / "meta.json": srsly.json_dumps(meta, indent=2),
    }
    write_files({path: text.encode() for path, text in texts.items()})
