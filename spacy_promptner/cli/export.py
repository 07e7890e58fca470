"""`spacy promptner export`."""

import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from ..data.options import UNSETTLED, ReadOptions
from ..util.atomic import check_apart, explained, has_files, locked, recover, replacing
from ..util.extras import require_extra, require_full
from ..util.process import set_up
from ..util.terminal import show, show_table
from .messages import plain_messages
from .options import AnnotatedLabels, Code, GoldKey, Model, Pipe
from .reading import reads_annotations


@reads_annotations
def export(
    model: Model,
    output: Annotated[Path, Argument(help="The folder to write the pipeline to.")],
    dev: Annotated[Path, Option(help="Annotated data to compare the two pipelines on.")],
    precision: Annotated[
        Literal["auto", "int8", "float32"], Option(help="auto is int8 unless that costs accuracy.")
    ] = "auto",
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a pipeline in OUTPUT.")] = False,
    component: Pipe = None,
    spans_key: GoldKey = None,
    reading: ReadOptions = UNSETTLED,
    annotated_labels: AnnotatedLabels = None,
    code: Code = None,
) -> None:
    """Write a faster copy of a pipeline, which runs on a CPU without torch."""
    with plain_messages(), ExitStack() as stack:
        require_full("export")
        require_extra("onnx", "export", "onnx", "onnxruntime", "onnxscript")
        from ..evaluation.trial import choose_pipe, prepare_trial
        from ..exporting.job import TOLERATED_LOSS, write_export
        from ..exporting.pipeline import check_exportable
        from ..pipeline.serialization.folders import load_pipeline, pipeline_files

        check_apart(output, [Path(model), dev, code])
        stack.enter_context(locked(output))
        recover(output, pipeline_files)
        _check_output(output, overwrite)
        set_up(code)
        copy = load_pipeline(model)
        name = choose_pipe(copy, model, component, spans_key)
        check_exportable(copy, name)
        trial = prepare_trial(model, dev, name, spans_key, reading, annotated_labels)
        check_apart(output, trial.files)
        show(*trial.notes, "Tracing the network. That takes a minute or two.")
        with replacing(output, pipeline_files) as folder, explained(output):
            results = write_export(copy, trial, folder, precision)
        show_table(["", "F1", "Words/s"], ([x, *row[1:]] for x, row in results.items()))
        *_, saved = results
        before, after = results["Original"], results[saved]
        loss = f"int8 loses over {100 * TOLERATED_LOSS:g} F1 on this data"
        if saved == "float32" and "int8" in results:
            show("", f"{loss}, so the export is in float32. To insist, add --precision int8.")
        elif saved == "int8" and after.f1 < before.f1 - TOLERATED_LOSS:
            warnings.warn(f"{loss}.", stacklevel=1)
        if after.words_per_second < before.words_per_second:
            warnings.warn("The export is slower here than the original.", stacklevel=1)
    show("", f"Saved {output}")


def _check_output(output: Path, overwrite: bool) -> None:
    folder = output.resolve()
    if not folder.exists() or (folder.is_dir() and not has_files(folder)):
        return
    if not all((folder / name).is_file() for name in ("meta.json", "config.cfg", "tokenizer")):
        raise ValueError(f"{output} exists, and is no pipeline. Name a new or empty folder.")
    if not overwrite:
        raise ValueError(f"{output} holds a pipeline. Add --overwrite, or name another folder.")
