"""`spacy promptner train`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from spacy.cli._util import parse_config_overrides, setup_gpu
from thinc.api import set_gpu_allocator
from tqdm import tqdm
from typer import Argument, Option

from .messages import plain_messages

if TYPE_CHECKING:
    from ..training.loop import Run


def train(
    ctx: typer.Context,
    train: Annotated[Path, Argument(help="A .spacy file, or a folder of them.")],
    dev: Annotated[str, Argument(help="The same; or a share of TRAIN, such as 0.1; or 'none'.")],
    output: Annotated[Path, Argument(help="The folder for config.cfg and the models.")],
    component: Annotated[
        str | None, Option(help="promptner or splitner.", show_default="promptner")
    ] = None,
    preset: Annotated[
        str | None, Option(help="Such as listener or paper.", show_default="default")
    ] = None,
    encoder: Annotated[
        str | None, Option(help="A Hugging Face model or a folder.", show_default="MiniLM-L6")
    ] = None,
    epochs: Annotated[
        int | None, Option(min=1, help="Full passes.", show_default="5, more for little data")
    ] = None,
    seed: Annotated[int | None, Option(min=0, max=2**32 - 1, show_default="0")] = None,
    lang: Annotated[str | None, Option(help="The tokenizer's.", show_default="en")] = None,
    spans_key: Annotated[str | None, Option(help="The gold's key.", show_default="sc")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from OUTPUT's checkpoint.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace OUTPUT's models.")] = False,
    gpu_id: Annotated[int, Option("--gpu-id", "-g", help="A GPU, or -1 for the CPU.")] = -1,
) -> None:
    """Train a pipeline into OUTPUT/model-best, with its threshold tuned on DEV.

    Any config setting can be overridden as with `spacy train`: --training.dropout 0.2
    """
    from transformers.utils.logging import disable_progress_bar

    from ..training.checkpoints import BEST, LAST
    from ..training.setup import Options, resume_run, start_run

    disable_progress_bar()
    overrides = parse_config_overrides(ctx.args)
    options = Options(component, preset, encoder, lang, spans_key, seed, overrides)
    with plain_messages():
        if resume and overwrite:
            raise ValueError("--resume and --overwrite contradict each other. Give one.")
        if not (resume or overwrite) and any((output / name).exists() for name in (BEST, LAST)):
            raise ValueError(
                f"{output} already holds a model. Add --resume to go on training it, or "
                "--overwrite to replace it, or name another folder."
            )
        setup_gpu(gpu_id, silent=True)
        if gpu_id >= 0:
            set_gpu_allocator("pytorch")
        arguments = (train, dev, output, options, epochs)
        run = resume_run(*arguments) if resume else None
        if resume and run is None:
            typer.echo(f"{output} has no checkpoint, so training starts from the beginning.")
        run = run or start_run(*arguments)
        try:
            _show_progress(run)
        except KeyboardInterrupt:
            kept = f"{output / BEST} is kept" if (output / BEST).exists() else "Nothing was saved"
            typer.echo(f"Interrupted. {kept}. Add --resume to go on.", err=True)
            raise typer.Exit(130) from None
    typer.echo(f"Saved {output / BEST}")


def _show_progress(run: "Run") -> None:
    from ..training.loop import train

    first, per_epoch = run.state["step"], run.state["steps_per_epoch"]
    settings = run.nlp.get_pipe_config(run.name)
    typer.echo(
        f"Training '{run.name}' on {sum(map(len, run.train)):,} words for "
        f"{run.max_steps / per_epoch:.3g} epochs ({run.max_steps:,} updates, {first:,} done).\n"
        f"Labels: {', '.join(run.nlp.pipe_labels[run.name])}. Overlap: {settings['overlap']}."
    )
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
