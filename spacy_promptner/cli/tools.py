"""What the commands that take --to share."""

from collections.abc import Iterable
from typing import Annotated

from typer import Option

from ..data.writers import TOOLS, Tool
from ..data.writers.json_tools import labelling_config
from .tables import show

To = Annotated[
    str | None, Option(help=f"Write for an annotation tool: {', '.join(x.name for x in TOOLS)}.")
]


def show_setup(tool: Tool | None, labels: Iterable[str]) -> None:
    if tool and tool.name == "label-studio":
        show("In Label Studio, give the project this labelling config:", "")
        show(*labelling_config(sorted(set(labels))), "")
