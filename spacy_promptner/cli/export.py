"""`spacy promptner export`."""

import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..data.options import UNSETTLED, ReadOptions
from ..util.atomic import check_apart, explained, locked, recover, replacing
from ..util.extras import require_extra
from .messages import plain_messages, set_up
from .options import AnnotatedLabels, Code, GoldKey, Model, Pipe
from .reading import reads_annotations
from .tables import show, show_table

_TOLERATED_LOSS = 0.01


@reads_annotations
def export(
    model: Model,
    output: Annotated[Path, Argument(help="The folder to write the pipeline to.")],
    dev: Annotated[Path, Option(help="Annotated data to compare the two pipelines on.")],
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a pipeline in OUTPUT.")] = False,
    component: Pipe = None,
    spans_key: GoldKey = None,
    reading: ReadOptions = UNSETTLED,
    annotated_labels: AnnotatedLabels = None,
    code: Code = None,
) -> None:
    """Write a faster copy of a pipeline, with an int8 encoder for ONNX Runtime on a CPU."""
    from ..evaluation.trial import choose_pipe, prepare_trial
    from ..export.comparison import compare
    from ..export.pipeline import check_exportable, quantise
    from ..pipeline.folders import load_pipeline, pipeline_files, save_pipeline

    with plain_messages():
        require_extra("onnx", "export", "onnx", "onnxruntime", "onnxscript")
        set_up(code)
        copy = load_pipeline(model)
        name = choose_pipe(copy, model, component, spans_key)
        check_exportable(copy, name)
        trial = prepare_trial(model, dev, name, spans_key, reading, annotated_labels)
        check_apart(output, [Path(model), dev, code, *trial.files])
        show(*trial.notes)
        with locked(output):
            recover(output, pipeline_files)
            _check_output(output, overwrite)
            with replacing(output, pipeline_files) as folder:
                with explained(output):
                    quantise(copy, name)
                    save_pipeline(copy, folder)
                pipelines = [trial.nlp, load_pipeline(str(folder))]
                before, after = compare(pipelines, name, trial.examples)
                copy.meta["performance"] = {**copy.meta.get("performance", {}), **after.scores}
                with explained(output):
                    save_pipeline(copy, folder)
        rows = {"Original": before, "int8": after}.items()
        show_table(["", "F1", "Words/s"], ([x, row.f1, row.words_per_second] for x, row in rows))
        if after.f1 < before.f1 - _TOLERATED_LOSS:
            warnings.warn("int8 loses over 1 F1 on this data. Prefer the original.", stacklevel=1)
        if after.words_per_second < before.words_per_second:
            warnings.warn("int8 is slower here than the original.", stacklevel=1)
    show("", f"Saved {output}")


def _check_output(output: Path, overwrite: bool) -> None:
    folder = output.resolve()
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not all((folder / name).is_file() for name in ("meta.json", "config.cfg", "tokenizer")):
        raise ValueError(f"{output} exists, and is no pipeline. Name a new or empty folder.")
    if not overwrite:
        raise ValueError(f"{output} holds a pipeline. Add --overwrite, or name another folder.")
