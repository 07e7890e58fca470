"""`spacy promptner tune`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from ..data.options import UNSETTLED, ReadOptions
from ..util.atomic import locked
from ..util.extras import require_full
from ..util.process import set_up
from ..util.terminal import show, show_table
from .messages import plain_messages
from .options import AnnotatedLabels, Code, Data, GoldKey, GpuId, Pipe
from .reading import reads_annotations


@reads_annotations
def tune(
    model: Annotated[Path, Argument(help="A trained pipeline's folder, which is changed.")],
    dev: Data,
    component: Pipe = None,
    spans_key: GoldKey = None,
    reading: ReadOptions = UNSETTLED,
    annotated_labels: AnnotatedLabels = None,
    code: Code = None,
    gpu_id: GpuId = -1,
) -> None:
    """Calibrate the scores on DEV, pick the threshold with the best F1, and save both."""
    with plain_messages():
        require_full("tune", "scipy")
    from ..data.stats.counts import CorpusStats
    from ..evaluation.sweep import Sweep
    from ..evaluation.trial import prepare_trial
    from ..evaluation.tuning import calibrate, save_tuning, tune_repeats
    from ..pipeline.labels import unseen_labels
    from ..pipeline.serialization.cleaning import clean, is_clean

    with plain_messages(), ExitStack() as stack:
        set_up(code, gpu_id)
        if not (model / "config.cfg").is_file():
            raise ValueError(
                f"{model} is not a pipeline's folder. Name one such as OUTPUT/model-best. For an "
                "installed package, save a copy with nlp.to_disk first."
            )
        stack.enter_context(locked(model, inside=True))
        folder = str(model.resolve())  # or a package of the same name would win
        trial = prepare_trial(folder, dev, component, spans_key, reading, annotated_labels)
        sweep = Sweep(trial.nlp, trial.name, trial.examples)
        if not any(sweep.gold):
            raise ValueError(f"{dev} has no entity, so no threshold is best. Give data with some.")
        saved, source = sweep.pipe.cfg["threshold"], sweep.pipe.cfg["calibration"]
        before: list[Any] = [f"{saved:g}", f"{sweep.pipe.decoder.repeats:g}"]
        before += sweep.counts(saved).to_dict().values()
        unseen = unseen_labels(sweep.pipe.labels, CorpusStats(sweep.pipe.key, trial.examples))
        lacks_branch = any(part and set(part) <= set(unseen) for part in sweep.pipe.branches)
        if not lacks_branch:
            tune_repeats(sweep)
        calibrate(sweep, unseen)
        if lacks_branch:
            best = saved
            trial.notes.append(f"Note: the threshold stays, since the data does not cover {unseen}")
        else:
            choices = [sweep.pipe.cfg["calibration"].carry(saved, source), sweep.best_threshold()]
            best = max(choices, key=sweep.f1)
            if unseen:
                trial.notes.append(
                    f"Note: the threshold and calibration also serve {unseen}, which the data does "
                    "not cover. If those matter, tune again on data that does"
                )
        after: list[Any] = [f"{best:g}", f"{sweep.pipe.decoder.repeats:g}"]
        after += sweep.counts(best).to_dict().values()
        save_tuning(model, trial.name, sweep.pipe.cfg, best, sweep.scores(best))
        if not is_clean(model, trial.nlp):
            clean(model)
            trial.notes.append("Took out the words and paths that an older release had saved.")
    show(*trial.notes)
    rows = [["Before", *before], ["After", *after]]
    show_table(["", "Threshold", "Repeats", "P", "R", "F1"], rows)
    show("", f"Saved the threshold {best:g} and the calibration of the scores in {model}")
