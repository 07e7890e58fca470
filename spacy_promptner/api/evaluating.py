"""`evaluate`."""

from typing import TYPE_CHECKING, Unpack

from spacy.language import Language

from .arguments import (
    Data,
    File,
    Labels,
    Model,
    Reading,
    as_corpus,
    as_name,
    as_path,
    label_list,
    read_options,
)
from .calls import calling

if TYPE_CHECKING:
    from ..evaluation.report import Report


def evaluate(
    model: Model,
    data: Data,
    *,
    html: File | None = None,
    json: File | None = None,
    against: Model | None = None,
    against_key: str | None = None,
    component: str | None = None,
    spans_key: str | None = None,
    annotated_labels: Labels | None = None,
    code: File | None = None,
    gpu_id: int | None = None,
    overwrite: bool = False,
    **reading: Unpack[Reading],
) -> "Report":
    """Score a model on annotated data, with the options of `spacy promptner report`.

    model: A pipeline, which stays as it is and where it is, or its folder or package.
    data: An annotated file in any format, a folder of them, or Docs.
    html, json: Files to write the report to.
    against: Any pipeline to compare the model with.
    gpu_id: Where to load a pipeline. By default, on the device that spaCy is using.
    RETURNS: The report, which a notebook shows as its page.
    """
    with calling(code, gpu_id), as_corpus(data, "data") as path:
        from ..evaluation.job import make_report

        return make_report(
            _as_model("model", model),
            path,
            against=None if against is None else _as_model("against", against),
            against_key=against_key,
            component=component,
            spans_key=spans_key,
            reading=read_options(reading),
            annotated_labels=label_list(annotated_labels),
            html=None if html is None else as_path("html", html),
            json=None if json is None else as_path("json", json),
            overwrite=overwrite,
            code=None if code is None else as_path("code", code),
        )


def _as_model(name: str, model: Model) -> Language | str:
    return model if isinstance(model, Language) else as_name(name, model)
