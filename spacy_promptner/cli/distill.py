"""`spacy promptner distill`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..annotate.settings import MAX_CHARACTERS, Settings
from ..core.label_mask import parse_labels
from ..data.options import UNSETTLED, ReadOptions
from ..util.extras import require_full
from ..util.terminal import show, show_table
from . import options
from .messages import parse_overrides, plain_messages
from .reading import reads_annotations

_TEACHER = "A spaCy pipeline, a Hugging Face token classifier, or a term list."


@reads_annotations
def distill(
    ctx: typer.Context,
    teacher: Annotated[str, Argument(help=_TEACHER)],
    texts: Annotated[Path, Argument(help="A .txt, .jsonl or .parquet file, or a folder of them.")],
    output: Annotated[Path, Argument(help="The folder for config.cfg and the models.")],
    train: Annotated[Path | None, Option(help="Gold data to learn from as well.")] = None,
    dev: Annotated[Path | None, Option(help="Gold data to tune and score on.")] = None,
    component: options.Component = None,
    preset: options.Preset = None,
    encoder: options.Encoder = None,
    layers: options.Layers = None,
    epochs: Annotated[int | None, Option(min=1, show_default="by the number of words")] = None,
    max_words: Annotated[int, Option(min=1, help="Of more raw words, label a sample.")] = 600_000,
    gold_weight: Annotated[
        int | None, Option(min=1, help="Passes over the gold in an epoch.", show_default="1 to 5")
    ] = None,
    hard_labels: Annotated[
        bool, Option("--hard-labels", help="Ignore the teacher's scores.")
    ] = False,
    teacher_key: Annotated[str | None, Option(help="The teacher's span group, or ents.")] = None,
    cache: Annotated[
        Path | None,
        Option(help="The folder of the teacher's labels.", show_default="OUTPUT/teacher"),
    ] = None,
    lines: Annotated[bool, Option("--lines", help="Each line of a .txt file is a text.")] = False,
    text_field: Annotated[str, Option(help="The field to read.")] = "text",
    max_characters: Annotated[int, Option(min=1, help="Leave out a longer text.")] = MAX_CHARACTERS,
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
    """Have a teacher label raw text, and train a student on that into OUTPUT/model-best.

    Any config setting can be overridden as with `spacy train`: --training.dropout 0.2
    """
    with plain_messages():
        require_full("distill")
    from transformers.utils.logging import disable_progress_bar

    from ..distillation.job import Job, Request
    from ..training.checkpoints import BEST
    from ..training.config.builder import Options
    from ..training.progress import check_start, train_to_end
    from ..training.run_folder import RunFolder
    from .teams import leading

    disable_progress_bar()
    with leading(code, gpu_id) as team:
        overrides = parse_overrides(ctx.args)
        chosen = Options(component, preset, encoder, lang, spans_key, seed, overrides, source)
        annotated = parse_labels(annotated_labels)
        chosen = replace(chosen, annotated_labels=annotated, layers=layers, reading=reading)
        folder = RunFolder(output)
        request = Request(
            teacher=teacher,
            teacher_key=teacher_key,
            texts=texts,
            settings=Settings(
                text_field, max_characters=max_characters, lines=lines, quotes=reading.quotes
            ),
            max_words=max_words,
            cache=cache or output / "teacher",
            train=train,
            dev=dev,
            gold_weight=gold_weight,
            epochs=epochs,
            soft=not hard_labels,
            resume=resume,
        )
        request.check_apart(folder, source)
        with folder.locked():
            check_start(folder, resume, overwrite)
            job = Job(request, chosen, folder, team, show)
            try:
                job.teach()
            except KeyboardInterrupt:
                typer.echo("Interrupted. Run it again, and the teacher goes on.", err=True)
                raise typer.Exit(130) from None
            train_to_end(job.start_student(), folder, job.schedule.n_words)
            taught, learned = job.facts.score, job.score_student(output / BEST)
    title = "F1 on dev" if dev else "Agreement with the teacher (F1)"
    rows = [
        ("Teacher", taught.f1 if dev else "", taught.words_per_second),
        ("Student", "-" if learned.f1 is None else learned.f1, learned.words_per_second),
    ]
    show_table(["", title, "Words/s"], rows)
    if not dev:
        show("", "That is on held-out raw text. To learn how often either is right, give --dev.")
    show("", f"Saved {output / BEST}")
