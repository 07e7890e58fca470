"""What `train` and `distill` share: the options of a run, its folder, and its result."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining

from ..pipeline.serialization.folders import load_pipeline
from ..training.aims import tell_of_aim
from ..training.checkpoints import BEST, LAST
from ..training.config.builder import Options
from ..training.progress import check_start
from ..training.run_folder import RunFolder
from ..training.warm_start import check_source_apart
from ..util.noise import without_loading_bars
from ..util.process import kept_gpu_seeds, on_device
from ..util.terminal import show
from .arguments import (
    File,
    Labels,
    Model,
    Reading,
    as_name,
    as_path,
    dotted,
    home_of,
    label_list,
    read_options,
    saved,
    whole,
)

_SOURCE = ".promptner.source"


def run_options(
    reading: Reading,
    *,
    encoder: File | None,
    layers: int | None,
    seed: int | None,
    source: Model | None,
    annotated_labels: Labels | None,
    overrides: Mapping[str, Any] | None,
    **others: Any,
) -> Options:
    """A source that is in memory is left to `started`. others: Those that need no change."""
    settings = dotted(overrides)
    for section, name, *_ in (setting.split(".") for setting in settings):
        if section == "training" and name not in ConfigSchemaTraining.model_fields:
            warnings.warn(
                f"There is no setting training.{name}, so it has no effect.", stacklevel=1
            )
    return Options(
        encoder=None if encoder is None else as_name("encoder", encoder),
        layers=whole("layers", layers),
        seed=whole("seed", seed, 0, 2**32 - 1),
        source=None if isinstance(source, Language | None) else as_name("source", source),
        annotated_labels=label_list(annotated_labels),
        overrides=settings,
        reading=read_options(reading),
        **others,
    )


@contextmanager
def run_folder(output: File | None) -> Iterator[RunFolder]:
    if output is not None:
        yield RunFolder(as_path("output", output))
        return
    with TemporaryDirectory() as home:
        yield RunFolder(Path(home), is_temporary=True)


@contextmanager
def started(
    folder: RunFolder,
    options: Options,
    source: Model | None,
    gpu_id: int | None,
    resume: bool,
    overwrite: bool,
) -> Iterator[Options]:
    """Take the device and the folder. A source in memory is saved there for the run."""
    if resume and folder.is_temporary:
        raise ValueError("There is no run to resume without an output. Name the run's folder.")
    if home := home_of(source):
        check_source_apart(home, folder.output)
    device = on_device(whole("gpu_id", gpu_id, -1))
    with device, kept_gpu_seeds(), without_loading_bars(), folder.locked(), ExitStack() as stack:
        check_start(folder, resume, overwrite)
        if isinstance(source, Language):
            path = stack.enter_context(saved(source, folder.output / _SOURCE, "source"))
            options = replace(options, source=path)
        yield options


def load_best(folder: RunFolder) -> Language:
    """Call this once the run is over, so that the pipeline is on the caller's device.

    What became of an aim is the run's last word.
    """
    if not (best := folder.output / BEST).exists():
        best = folder.output / LAST
        warnings.warn(
            f"{folder.output / BEST} has been removed, and no later checkpoint was as good. The "
            f"run's model is {best}.",
            stacklevel=1,
        )
    nlp = load_pipeline(str(best.absolute()))
    if folder.is_temporary:
        nlp._path = None
    else:
        show(f"Saved {best}")
    tell_of_aim(nlp)
    return nlp
