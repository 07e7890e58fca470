"""A report or a learning curve as one HTML page that needs no other file and no network."""

import base64
import hashlib
import unicodedata
from collections import Counter
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined, Template

from ..bootstrap import MEASURES
from ..errors import CONFIDENT
from ..wording import (
    aim_text,
    coverage_text,
    most_confident,
    named_stages,
    saved_threshold,
    verdict,
)

_FILES = files(__name__)
_MATRIX_LABELS, _MATRIX_CHARACTERS = 8, 60  # with more, a matrix would not fit
_CONFIDENT_ROWS = 10


def render_page(report: Mapping[str, Any]) -> str:
    """Users' text is escaped by the template, or set by the script as the text of a node."""
    script = _read("spans.js") + _read("report.js")
    against, labels = report["against"] or {}, list(report["by_label"])
    lists = {"errors": report["passages"]} | {x: against[x] for x in against.get("changes", ())}
    has_matrix = len(labels) <= _MATRIX_LABELS and len("".join(labels)) <= _MATRIX_CHARACTERS
    mistakes = [cell for cell in report["confusion"] if cell["gold"] != cell["predicted"]]
    return _template("report.html").render(
        report,
        **(_comparison(against) if against else {}),
        lists={
            name: [{**passage, "direction": _direction(passage)} for passage in passages]
            for name, passages in lists.items()
        },
        labels=list(dict.fromkeys([*labels, *against.get("by_label", ())])),
        matrix_labels=labels if has_matrix else [],
        mistakes=sorted(mistakes, key=lambda cell: None in (cell["gold"], cell["predicted"])),
        stages=named_stages(report),
        saved=saved_threshold(report),
        aim_text=report["aim"] and aim_text(report["aim"]),
        coverage_text=coverage_text(report),
        matrix={(cell["gold"], cell["predicted"]): cell["count"] for cell in report["confusion"]},
        confident=most_confident(report, _CONFIDENT_ROWS),
        confident_from=CONFIDENT,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _comparison(against: dict[str, Any]) -> dict[str, Any]:
    return {
        "verdict": verdict(against),
        "changes": {name: against["scores"]["measures"][key] for key, name in MEASURES.items()},
        "changes_by_label": {
            name: {label: row["measures"][key] for label, row in against["by_label"].items()}
            for key, name in MEASURES.items()
        },
    }


def render_curve(train: str, points: list[dict[str, Any]], summary: str) -> str:
    return _template("curve.html").render(train=train, points=points, summary=summary)


def _template(name: str) -> Template:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters["percent"] = lambda share: f"{100 * share:.1f}"
    environment.filters["signed"] = lambda share: f"{100 * share:+.1f}"
    environment.filters["count"] = "{:,}".format
    return environment.from_string(_read(name), {"style": _read("report.css")})


def _read(name: str) -> str:
    return (_FILES / name).read_text(encoding="utf-8")


def _direction(passage: dict[str, Any]) -> str:
    """Go by most letters outside the gold, or else by most. A name may well be foreign."""
    classes = list(map(unicodedata.bidirectional, passage["text"]))
    outside = classes.copy()
    for span in passage["gold"]:
        outside[span["start"] : span["end"]] = [""] * (span["end"] - span["start"])
    leads = [x["R"] + x["AL"] - x["L"] for x in map(Counter, (outside, classes))]
    return "rtl" if (leads[0] or leads[1]) > 0 else "ltr"
