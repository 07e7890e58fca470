"""What `audit` and `learning-curve` share: reading the gold, and training on parts of it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import spacy
from spacy.tokens import Doc
from typer import Option

from ..core.defaults import LANG, SPANS_KEY
from ..core.label_mask import declare_labels, parse_labels
from ..data.corpus import read_for
from ..data.log import Log
from ..data.options import ReadOptions
from ..util.terminal import show

if TYPE_CHECKING:
    from ..analysis.experiments import Experiments
    from ..training.config.builder import Options

Resume = Annotated[bool, Option("--resume", help="Go on with the models of a run that stopped.")]


def read_annotated(
    path: Path,
    options: "Options",
    reading: ReadOptions,
    annotated_labels: list[str] | None,
    *,
    check_labels: bool = True,
) -> list[Doc]:
    nlp, key, log = spacy.blank(options.lang or LANG), options.spans_key or SPANS_KEY, Log()
    docs = read_for(nlp, path, log, keys=[key], reading=reading, check_labels=check_labels)
    if not any(doc.spans.get(key) for doc in docs):
        raise ValueError(f"{path} has no entity under '{key}'. Annotate some, or set --spans-key.")
    if n_without := sum(key not in doc.spans for doc in docs):
        log.lost[f"docs that have no doc.spans['{key}']"].add(str(path), n_without)
    show(*log.lines())
    declared = parse_labels(annotated_labels)
    return [declare_labels(doc, declared) for doc in docs if key in doc.spans]


def plan(output: Path, options: "Options", epochs: int | None, resume: bool) -> "Experiments":
    from transformers.utils.logging import disable_progress_bar

    from ..analysis.experiments import Experiments
    from ..training.progress import train_to_end

    disable_progress_bar()
    experiments = Experiments(output, options, epochs, train_to_end)
    if not resume:
        experiments.clear()
    return experiments
