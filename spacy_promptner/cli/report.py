"""`spacy promptner report`."""

import json
import re
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ..data.log import quote
from ..data.options import UNSETTLED, ReadOptions
from ..util.atomic import check_kind, check_outputs, locked, write_files
from ..util.process import set_up
from ..util.terminal import show, show_table
from .messages import plain_messages
from .options import AnnotatedLabels, Code, Data, GoldKey, GpuId, Model, Overwrite, Pipe
from .reading import reads_annotations

_CONFIDENT_ROWS = 5
# How the JSON and the page begin
_REPORT = re.compile(
    rb'\{\s+"model": .*\s+"data": .*\s+"notes": '
    rb"|(?s:\s*<!doctype html>.*?</bdi> on <bdi>.*? gold entities\.)"
)


@reads_annotations
def report(
    model: Model,
    data: Data,
    html: Annotated[Path | None, Option(help="Write a page with every error.")] = None,
    json_path: Annotated[Path | None, Option("--json", help="Write the same as JSON.")] = None,
    against: Annotated[str | None, Option(help="Any pipeline to compare the model with.")] = None,
    against_key: Annotated[
        str | None, Option(help="Its span group, or ents.", show_default="found from the pipeline")
    ] = None,
    component: Pipe = None,
    spans_key: GoldKey = None,
    reading: ReadOptions = UNSETTLED,
    annotated_labels: AnnotatedLabels = None,
    code: Code = None,
    gpu_id: GpuId = -1,
    overwrite: Overwrite = False,
) -> None:
    """Score a model on annotated data, and show its errors."""
    from ..evaluation.comparison import Rival
    from ..evaluation.page import render_page
    from ..evaluation.figures import make_report
    from ..evaluation.trial import prepare_trial

    outputs = [path for path in (html, json_path) if path]
    with plain_messages(), ExitStack() as locks:
        set_up(code, gpu_id)
        check_outputs(outputs, [data, Path(model), Path(against or model), code], _is_report)
        for path in outputs:
            locks.enter_context(locked(path))
            check_kind(path, _is_report, "a report", overwrite)
        rival = Rival.load(against, against_key, reading.retired) if against else None
        known = rival.output.labels if rival else ()
        trial = prepare_trial(model, data, component, spans_key, reading, annotated_labels, known)
        check_outputs(outputs, trial.files)
        result: dict[str, Any] = {"model": model, "data": str(data), "notes": trial.notes}
        result |= make_report(
            trial.nlp, trial.name, trial.examples, with_raw_text=trial.is_tokenised, rival=rival
        )
        _show_report(result)
        if rival:
            _show_comparison(result["against"])
        texts = {}
        if html:
            texts[html] = render_page(result)
        if json_path:
            texts[json_path] = json.dumps(result, ensure_ascii=False, indent=1)
        write_files({path: text.encode() for path, text in texts.items()})
    show(*(f"Saved {path}" for path in texts))


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return _REPORT.match(file.read(2**16)) is not None


def _show_report(result: dict[str, Any]) -> None:
    from ..evaluation.figures import most_confident, named_stages

    show(
        *result["notes"],
        f"'{result['component']}' on {result['texts']:,} texts, at a threshold of "
        f"{result['threshold']:g}:",
    )
    overall = {"All": result["scores"]}
    if result["raw_text"]:
        overall = {"The corpus's tokens": result["scores"], "Raw text": result["raw_text"]}
    tables = {"": overall, "Label": result["by_label"]}
    tables |= {"Shape": result["by_shape"]} if result["by_shape"] else {}
    tables |= {"Words": result["by_length"], "Depth": result["by_depth"]}
    for title, rows in tables.items():
        cells = ([name, *map(row.get, ("gold", "predicted", *"prf"))] for name, row in rows.items())
        show_table([title, "Gold", "Found", "P", "R", "F1"], cells)
    by_score = result["by_score"].items()
    cells = ([name, *map(row.get, ("predicted", "score", "p"))] for name, row in by_score)
    show_table(["Score", "Found", "Mean", "Right"], cells)
    show_table(["Stage", "Score"], named_stages(result).items())
    show_table(["Error", "Count"], result["errors"].items())
    show("", f"Confident disagreements, often annotation mistakes: {result['confident_errors']:,}")
    for row in most_confident(result, _CONFIDENT_ROWS):
        found, gold = (
            f"{quote(span['text'])} {span['label']}" if span else "nothing"
            for span in (row["predicted"], row["gold"])
        )
        show(f"- {row['place']}: found {found} ({row['score']:.2f}), where the gold has {gold}")


def _show_comparison(against: dict[str, Any]) -> None:
    from ..evaluation.comparison import verdict

    show("", f"Against '{against['model']}', on raw text:")
    rows = [("All", against["scores"]), *against["by_label"].items()]
    cells = []
    for name, row in rows:
        gain, low, high = (f"{100 * row[key]:+.1f}" for key in ("difference", "low", "high"))
        cells.append([name, row["f"], row["other_f"], gain, f"{low} to {high}"])
    show_table(["Label", "F1", "Other's F1", "Difference", "95% interval"], cells)
    show("", "Errors fixed: {fixed:,}. New errors: {broken:,}.".format(**against["changes"]))
    if ignored := against["ignored_labels"]:
        show(f"The other's labels {ignored} were left out. To score one, rename it with --map.")
    show(verdict(against))
