"""`spacy promptner export`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from ..api import exporting
from ..data.options import UNSETTLED, ReadOptions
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
    with plain_messages():
        exporting.export(
            model,
            output,
            dev=dev,
            precision=precision,
            overwrite=overwrite,
            component=component,
            spans_key=spans_key,
            annotated_labels=annotated_labels,
            code=code,
            **reading.given(),
        )
