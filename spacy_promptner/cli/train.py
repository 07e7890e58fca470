"""`spacy promptner train`."""

import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from tqdm import tqdm
from typer import Argument, Option

from ..core.label_mask import parse_labels
from ..data.options import UNSETTLED, ReadOptions
from . import options
from .messages import parse_overrides, plain_messages, set_up
from .reading import reads_annotations
from .tables import show

if TYPE_CHECKING:
    from ..training.loop import Run


@reads_annotations
def train(
    ctx: typer.Context,
    train: options.Data,
    dev: Annotated[str, Argument(help="The same; or a share of TRAIN, such as 0.1; or 'none'.")],
    output: Annotated[Path, Argument(help="The folder for config.cfg and the models.")],
    component: options.Component = None,
    preset: options.Preset = None,
    encoder: options.Encoder = None,
    epochs: options.Epochs = None,
    seed: options.Seed = None,
    lang: options.Lang = None,
    spans_key: options.SpansKey = None,
    reading: ReadOptions = UNSETTLED,
    source: options.StartFrom = None,
    annotated_labels: options.AnnotatedLabels = None,
    code: options.Code = None,
    resume: Annotated[bool, Option("--resume", help="Go on from OUTPUT's checkpoint.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace OUTPUT's models.")] = False,
    gpu_id: options.GpuId = -1,
) -> None:
    """Train a pipeline into OUTPUT/model-best, with its threshold tuned on DEV.

    Any config setting can be overridden as with `spacy train`: --training.dropout 0.2
    """
    from transformers.utils.logging import disable_progress_bar

    from ..training.checkpoints import BEST, LAST
    from ..training.config import Options
    from ..training.run_folder import RunFolder
    from ..training.setup import resume_run, start_run
    from ..training.warm_start import check_source_apart

    disable_progress_bar()
    with plain_messages():
        overrides = parse_overrides(ctx.args)
        chosen = Options(component, preset, encoder, lang, spans_key, seed, overrides, source)
        chosen = replace(chosen, annotated_labels=parse_labels(annotated_labels), **asdict(reading))
        if resume and overwrite:
            raise ValueError("--resume and --overwrite contradict each other. Give one.")
        if source is not None:
            check_source_apart(source, output)
        folder = RunFolder(output)
        with folder.locked():
            if folder.has_models and not (resume or overwrite):
                raise ValueError(
                    f"{output} already holds a model. Add --resume to go on training it, or "
                    "--overwrite to replace it, or name another folder."
                )
            set_up(code, gpu_id)
            run = (resume_run if resume else start_run)(train, dev, folder, chosen, epochs)
            if resume and not run.state["step"]:
                show(f"{output} has no checkpoint, so training starts from the beginning.")
            try:
                _show_progress(run)
            except KeyboardInterrupt:
                typer.echo(f"Interrupted. {_kept(run, output)} Add --resume to go on.", err=True)
                raise typer.Exit(130) from None
            except FloatingPointError as error:
                if not (run.output / LAST).exists():
                    folder.discard()
                raise FloatingPointError(f"{error}\n{_kept(run, output)}") from error
            except OSError as error:
                raise OSError(f"{error}\n{_kept(run, output)} Add --resume to go on.") from error
            folder.finish()
    show(f"Saved {output / BEST}")


def _kept(run: "Run", output: Path) -> str:
    from ..training.checkpoints import BEST

    own = run.output / BEST
    saved = f"{own} is kept." if own.exists() else "This run has saved no model."
    return saved if run.output == output else f"{saved} The earlier {output / BEST} is unchanged."


def _show_progress(run: "Run") -> None:
    from ..training.loop import train

    first, per_epoch = run.state["step"], run.state["steps_per_epoch"]
    settings = run.nlp.get_pipe_config(run.name)
    show(
        f"Training '{run.name}' on {sum(map(len, run.train)):,} words for "
        f"{run.max_steps / per_epoch:.3g} epochs ({run.max_steps:,} updates, {first:,} done).",
        f"Labels: {', '.join(run.nlp.pipe_labels[run.name])}. Overlap: {settings['overlap']}.",
    )
    if run.state["kept"]:
        show(f"Kept as the source has them: {', '.join(run.state['kept'])}.")
    titles = ["Epoch", "Update", "Loss", *run.columns, "Threshold", "Time left", ""]
    row = " ".join(f"{{:>{max(len(title) + 1, 7)}}}" for title in titles[:-1]) + " {}"
    typer.echo(row.format(*titles))
    started = time.monotonic()
    # The bar shows on a terminal only. The rows carry the time left into a log file.
    with tqdm(total=run.max_steps, initial=first, disable=None, leave=False, smoothing=0) as bar:
        for step, checkpoint in enumerate(train(run), first + 1):
            bar.update()
            if checkpoint is None:
                continue
            left = (time.monotonic() - started) / (step - first) * (run.max_steps - step)
            scores = {title: f"{100 * value:.1f}" for title, value in checkpoint.scores.items()}
            with tqdm.external_write_mode():
                typer.echo(
                    row.format(
                        f"{step / per_epoch:.1f}",
                        step,
                        f"{checkpoint.loss:.3f}",
                        *(scores.get(title, "-") for title in run.columns),
                        f"{checkpoint.threshold:.2f}",
                        tqdm.format_interval(left),
                        "best" if checkpoint.is_best and checkpoint.scores else "",
                    )
                )
