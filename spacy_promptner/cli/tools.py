"""What the commands that take --to share."""

from collections.abc import Iterable
from typing import Annotated

from typer import Option

from ..data.writers import TOOLS, Tool
from ..data.writers.json_tools import labelling_config
from ..util.terminal import show

To = Annotated[
    str | None, Option(help=f"Write for an annotation tool: {', '.join(x.name for x in TOOLS)}.")
]

_SETTINGS = {
    "label-studio": [
        "In Label Studio, give the project the labelling config below, and import the file.",
        'If it has a model\'s spans, choose "spacy-promptner" as the predictions to prelabel with.',
    ],
    "doccano": [
        'In doccano, make a Sequence Labeling project with "Allow overlapping spans" on.',
        "Without that, it silently drops nested spans. Leave relation labeling and the counting",
        "of grapheme clusters off. Import the file as JSONL, with the columns text and label.",
    ],
    "prodigy": [
        "In Prodigy, use the recipe spans.manual, since ner.manual cannot show nested spans.",
    ],
    "brat": [
        "For brat, put the folder in its data folder, and let the server write to it.",
        "Keep the .conf files there. They list the labels, and let spans nest.",
    ],
    "webanno": [
        "In INCEpTION, set the Overlap of the layer Named entity to Any, and let it cross sentence",
        "boundaries. Import the files as WebAnno TSV v3.3. If there are discontinuous entities,",
        "first add a relation layer Fragment on Named entity, with a string feature label.",
    ],
}


def show_setup(tool: Tool | None, labels: Iterable[str]) -> None:
    """Say what the tool must be set to, in order to show every span."""
    name, names = tool.name if tool else "", sorted(set(labels))
    show(*_SETTINGS.get(name, ()))
    if name == "label-studio":
        show("", *labelling_config(names), "")
    elif name == "prodigy":
        show(f"Its labels: {','.join(names)}")
