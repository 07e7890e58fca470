"""`spacy promptner train`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..core.label_mask import parse_labels
from ..data.options import UNSETTLED, ReadOptions
from ..util.extras import require_full
from ..util.terminal import show
from . import options
from .messages import parse_overrides, plain_messages
from .reading import reads_annotations


@reads_annotations
def train(
    ctx: typer.Context,
    train: options.Data,
    dev: Annotated[str, Argument(help="The same; or a share of TRAIN, such as 0.1; or 'none'.")],
    output: Annotated[Path, Argument(help="The folder for config.cfg and the models.")],
    component: options.Component = None,
    preset: options.Preset = None,
    encoder: options.Encoder = None,
    layers: options.Layers = None,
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
    with plain_messages():
        require_full("train")
    from transformers.utils.logging import disable_progress_bar

    from ..training.checkpoints import BEST
    from ..training.config.builder import Options
    from ..training.progress import check_start, train_to_end
    from ..training.run_folder import RunFolder
    from ..training.setup import resume_run, start_run
    from ..training.warm_start import check_source_apart
    from .teams import leading

    disable_progress_bar()
    with leading(code, gpu_id) as team:
        overrides = parse_overrides(ctx.args)
        chosen = Options(component, preset, encoder, lang, spans_key, seed, overrides, source)
        annotated = parse_labels(annotated_labels)
        chosen = replace(chosen, annotated_labels=annotated, layers=layers, reading=reading)
        if source is not None:
            check_source_apart(source, output)
        folder = RunFolder(output)
        with folder.locked():
            check_start(folder, resume, overwrite)
            begin = resume_run if resume else start_run
            run = begin(train, dev, folder, chosen, epochs, team=team)
            if resume and not run.state["step"]:
                show(f"{output} has no checkpoint, so training starts from the beginning.")
            train_to_end(run, folder, sum(map(len, run.train)))
    show(f"Saved {output / BEST}")
