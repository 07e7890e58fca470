"""The settings that fit development data, and their place in a pipeline."""

from collections.abc import Collection, Container, Sequence
from pathlib import Path
from typing import Any

import numpy
import srsly
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_expit
from spacy.util import load_meta

from ..core.aims import Aim, Aimed
from ..core.calibration import Calibration, log_odds
from ..pipeline.serialization.card import write_card
from ..pipeline.serialization.state import retuned
from ..util.atomic import write_files
from ..util.configs import config_text, read_config
from .aiming import meet_aim
from .sweep import Sweep

# Most candidates score near 0. The line is to fit the others, which a threshold may return.
_LOWEST_FITTED = 0.1
_PULL = 2.0  # towards no change, so that a handful of spans moves the scores little
_MIN_SLOPE = 0.1
_STRENGTHS = (0.0, 1.0, 2.0, 3.0, 4.0, 6.0)
_USUAL_STRENGTH = 3.0
_CLEAR_GAIN = 0.002  # in F1


def fit_calibration(scores: Sequence[float], right: Sequence[bool]) -> Calibration:
    odds, signs = log_odds(scores), numpy.where(right, 1.0, -1.0)

    def loss(line: NDArray[numpy.float64]) -> float:
        likelihood = log_expit(signs * (line[0] * odds + line[1])).sum()
        return float(_PULL * numpy.square(line - Calibration()).sum() - likelihood)

    best = minimize(loss, Calibration(), bounds=[(_MIN_SLOPE, None), (None, None)])
    return Calibration(*best.x.round(3).tolist())


def tune_repeats(sweep: Sweep) -> None:
    """Choose how much a name's sure mentions raise its others. Calibrate afterwards.

    The usual strength stays unless another is clearly better. So lone sentences, on which
    all do alike, give a pipeline that is fit for documents.
    """
    cfg = sweep.pipe.cfg
    if cfg["repeats"] is not None or not sweep.has_support:
        return

    def merit(strength: float) -> float:
        cfg["tuned_repeats"] = strength
        return sweep.f1(sweep.best_threshold()) + _CLEAR_GAIN * (strength == _USUAL_STRENGTH)

    cfg["tuned_repeats"] = max(_STRENGTHS, key=merit) if sweep.has_repeats else _USUAL_STRENGTH


def calibrate(sweep: Sweep, kept: Container[str] = ()) -> None:
    """Fit the calibration of the model's trunk, and of each branch, to the sweep's data.

    kept: Labels to leave alone, as far as they have a branch to themselves.
    """
    cfg, branches = sweep.pipe.cfg, sweep.pipe.branches
    learned = {entity.label for gold in sweep.gold for entity in gold if entity.label not in kept}

    def set_line(number: int, line: Calibration) -> None:
        if number:
            cfg["branch_calibrations"] |= dict.fromkeys(branches[number], line)
        else:
            cfg["calibration"] = line

    for number, labels in enumerate(branches):
        if len(branches) == 1 or learned.intersection(labels):
            set_line(number, Calibration())
            set_line(number, fit_calibration(*sweep.outcomes(_LOWEST_FITTED, labels)))


def tune_for_aim(
    sweep: Sweep, aim: Aim, kept: Collection[str] = (), saved: Aimed | None = None
) -> Aimed:
    """Do as `meet_aim` on a calibrated pipe, and give repeats their full strength if that helps.

    No threshold brings back a mention that another label has won, but its name's others can.
    """
    cfg, aimed = sweep.pipe.cfg, meet_aim(sweep, aim, kept, saved)
    is_fixed = cfg["repeats"] is not None or kept or len(sweep.pipe.branches) > 1
    if not aimed.shortfall or is_fixed or not (sweep.has_support and sweep.has_repeats):
        return aimed
    before = {name: cfg[name] for name in ("tuned_repeats", "calibration")}
    cfg["tuned_repeats"] = max(_STRENGTHS)
    calibrate(sweep)
    if not (stronger := meet_aim(sweep, aim)).shortfall:
        return stronger
    cfg |= before
    return aimed


def save_tuning(
    model: Path, name: str, cfg: dict[str, Any], threshold: float, scores: dict[str, Any]
) -> None:
    """Save the threshold, the scores and what was tuned in `cfg`, and change no weights.

    The component's own file takes both first, so no kill can pair the one with the other's old.
    """
    config, own = read_config(model / "config.cfg"), model / name / "cfg"
    state, before = srsly.read_json(own), config.interpolate()["components"][name]["threshold"]
    config["components"][name]["threshold"] = threshold
    meta = load_meta(model / "meta.json")
    meta["performance"] = {**meta.get("performance", {}), **scores}
    texts = {
        own: srsly.json_dumps(retuned(state, cfg, (before, threshold)), indent=2),
        model / "config.cfg": config_text(config),
        model / "meta.json": srsly.json_dumps(meta, indent=2),
    }
    write_files({path: text.encode() for path, text in texts.items()})
    write_files({own: srsly.json_dumps(retuned(state, cfg), indent=2).encode()})
    write_card(model)
