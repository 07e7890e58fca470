"""A finished report: its figures, its two kinds of file, and its view in a notebook."""

import html
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ..util.atomic import check_kind, check_outputs, locked, write_files
from .page import render_page

# How the JSON and the page begin
_REPORT = re.compile(
    rb'\{\s+"model": .*\s+"data": .*\s+"notes": '
    rb"|(?s:\s*<!doctype html>.*?</bdi> on <bdi>.*? gold entities\.)"
)


class Report(Mapping[str, Any]):
    """A model's scores and errors, under the keys of the JSON: `report["by_label"]["PER"]["r"]`.

    inputs: The files of the data and of the models, which saving must not replace.
    """

    def __init__(self, figures: dict[str, Any], inputs: Sequence[Path] = ()) -> None:
        self._figures, self._inputs = figures, inputs

    def __getitem__(self, key: str) -> Any:
        return self._figures[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._figures)

    def __len__(self) -> int:
        return len(self._figures)

    @property
    def precision(self) -> float:
        return float(self["scores"]["p"])

    @property
    def recall(self) -> float:
        return float(self["scores"]["r"])

    @property
    def f1(self) -> float:
        return float(self["scores"]["f"])

    @property
    def coverage(self) -> float:
        """The share of the gold entities whose every letter lies under some predicted span."""
        return float(self["scores"]["coverage"])

    def to_html(self) -> str:
        """Give one page that needs no other file and no network."""
        return render_page(self)

    def to_json(self) -> str:
        return json.dumps(self._figures, ensure_ascii=False, indent=1)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the JSON if the name ends in `.json`, and else the page.

        overwrite: Also replace a file that is not a report.
        """
        path = Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises for an unknown user)
        with reserving([path], self._inputs, overwrite):
            text = self.to_json() if path.suffix.lower() == ".json" else self.to_html()
            write_files({path: text.encode()})

    def __repr__(self) -> str:
        names = "precision", "recall", "f1", "coverage"
        return f"Report({', '.join(f'{name}={getattr(self, name):.3f}' for name in names)})"

    def _repr_html_(self) -> str:
        """A frame without an origin keeps the page's styles and script from the notebook's."""
        return (
            '<iframe title="Report" sandbox="allow-scripts" '
            'style="width: 100%; height: 48rem; border: 0" '
            f'srcdoc="{html.escape(self.to_html())}"></iframe>'
        )


@contextmanager
def reserving(outputs: Sequence[Path], inputs: Sequence[Path], overwrite: bool) -> Iterator[None]:
    """Lock the places of reports, or refuse them."""
    check_outputs(outputs, inputs, _is_report)
    with ExitStack() as locks:
        for path in outputs:
            locks.enter_context(locked(path))
            check_kind(path, _is_report, "a report", overwrite)
        yield


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return _REPORT.match(file.read(2**16)) is not None
