"""`spacy promptner tune`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from .messages import plain_messages, set_up
from .options import Code, Data, Format, GoldKey, GpuId, Pipe
from .tables import show, show_table


def tune(
    model: Annotated[Path, Argument(help="A trained pipeline's folder, which is changed.")],
    dev: Data,
    component: Pipe = None,
    spans_key: GoldKey = None,
    format: Format = None,
    code: Code = None,
    gpu_id: GpuId = -1,
) -> None:
    """Pick the threshold with the best F1 on DEV, and save it with the model."""
    from ..evaluation.sweep import Sweep
    from ..training.trained import prepare_trial
    from ..training.tuning import save_threshold

    with plain_messages():
        set_up(code, gpu_id)
        if not (model / "config.cfg").is_file():
            raise ValueError(
                f"{model} is not a pipeline's folder. Name one such as OUTPUT/model-best. For an "
                "installed package, save a copy with nlp.to_disk first."
            )
        folder = str(model.resolve())  # or a package of the same name would win
        trial = prepare_trial(folder, dev, component=component, spans_key=spans_key, format=format)
        sweep = Sweep(trial.nlp, trial.name, trial.examples)
        if not any(sweep.gold):
            raise ValueError(f"{dev} has no entity, so no threshold is best. Give data with some.")
        thresholds = {"Before": sweep.pipe.cfg["threshold"], "After": sweep.best_threshold()}
        scores = {name: sweep.counts(value).to_dict() for name, value in thresholds.items()}
        if scores["After"]["f"] <= scores["Before"]["f"]:
            thresholds["After"], scores["After"] = thresholds["Before"], scores["Before"]
        best = thresholds["After"]
        save_threshold(model, trial.name, best, sweep.scores(best))
    show(*trial.notes)
    rows = ([name, f"{thresholds[name]:g}", *row.values()] for name, row in scores.items())
    show_table(["", "Threshold", "P", "R", "F1"], rows)
    show("", f"Saved the threshold {best:g} in {model}")
