"""A report as one HTML page that needs no other file and no network."""

import base64
import hashlib
import unicodedata
from collections import Counter
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from ..report import CONFIDENT, most_confident

_FILES = files(__name__)
_MATRIX_LABELS = 100
_CONFIDENT_ROWS = 10


def render_page(report: dict[str, Any]) -> str:
    """Users' text is escaped by the template, or set by the script as the text of a node."""
    template, script, style = (
        (_FILES / f"report.{suffix}").read_text(encoding="utf-8")
        for suffix in ("html", "js", "css")
    )
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters["percent"] = lambda share: f"{100 * share:.1f}"
    environment.filters["count"] = "{:,}".format
    return environment.from_string(template).render(
        report,
        passages=[{**p, "direction": _direction(p["text"])} for p in report["passages"]],
        labels=list(report["by_label"]),
        matrix_labels=list(report["by_label"])[:_MATRIX_LABELS],
        matrix={(cell["gold"], cell["predicted"]): cell["count"] for cell in report["confusion"]},
        best=max(report["curve"], key=lambda point: point["f"]),
        confident=most_confident(report, _CONFIDENT_ROWS),
        confident_from=CONFIDENT,
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _direction(text: str) -> str:
    """Go by most letters. A browser goes by the first, which may be that of a foreign name."""
    classes = Counter(map(unicodedata.bidirectional, text))
    return "rtl" if classes["R"] + classes["AL"] > classes["L"] else "ltr"
