"""Everything before the first step of `spacy promptner train`: a new run, or a resumed one."""

import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

from spacy import util
from spacy.language import Language
from spacy.training import Example
from thinc.api import Config, fix_random_seed, get_torch_default_device

from ..coverage import check_known
from ..pipeline.base import SpanPipe
from ..pipeline.labels import unseen_labels
from ..pipeline.storage import loading
from ..pipeline.targets import survey
from ..pipeline.transfer import load_source
from . import checkpoints
from .filling import Draft, Options, read_examples, schedule_settings
from .loop import Run
from .splits import Splits, fingerprint, making_splits, parse_dev


def start_run(train: Path, dev: str, output: Path, options: Options, epochs: int | None) -> Run:
    """Fill a preset from the data, initialise its pipeline, and save the config."""
    draft = Draft(options)
    name, dev_source = draft.name, parse_dev(dev)
    data = [fingerprint(source, options.reading) for source in (train, dev_source)]
    draft.settings |= _device_settings(draft.config())
    staging = making_splits(draft.build(), train, dev_source, output / "corpus", options.reading)
    with staging as (staged, splits):
        draft.settings |= staged.settings()
        if isinstance(dev_source, Path):
            draft.fit_dev()
        blank = draft.build()
        train_examples, dev_examples = _read(blank, splits)
        steps_per_epoch = draft.fit_data(blank, train_examples, epochs)
        found = survey(dev_examples, blank.get_pipe_config(name)["spans_key"])
        if splits.dev is not None:
            found.require_gold(name, "development")

        draft.settings |= splits.settings()
        fix_random_seed(draft.seed)
        nlp = draft.build(vocab=blank.vocab)
        nlp.initialize(lambda: train_examples)
        check_known(found.declared, {*nlp.pipe_labels[name], *found.labels})
        if dev_examples:
            nlp(dev_examples[0].predicted.copy())  # what would fail at a checkpoint fails now
    output.mkdir(parents=True, exist_ok=True)
    nlp.config.to_disk(output / "config.cfg")
    for folder in (output / checkpoints.BEST, output / checkpoints.LAST):
        if folder.exists():
            shutil.rmtree(folder)
    inherited = [x for x in nlp.pipe_labels[name] if draft.source and x in draft.source.pipe.labels]
    state = {
        # What was tuned for the source's labels is better than what data without them can give.
        "calibrate": not unseen_labels(inherited, found),
        "kept": cast(SpanPipe, nlp.get_pipe(name))._kept,
        "step": 0,
        "best_score": -1.0,
        "steps_per_epoch": steps_per_epoch,
        "tune": draft.habits.tunes and f"components.{name}.threshold" not in options.overrides,
        "options": asdict(draft.options),
        "data": data,
    }
    return Run(_portable(nlp), name, train_examples, dev_examples, output, state)


def resume_run(
    train: Path, dev: str, output: Path, options: Options, epochs: int | None
) -> Run | None:
    """Take up the run in the output folder; more epochs extend it. None if there is no run."""
    state = checkpoints.load_state(output)
    if state is None:
        return None
    saved = state["options"]
    for option, value in options.given().items():
        if value != saved.get(option):
            raise ValueError(
                f"Cannot resume {output} with {option} = {value!r}: it was started with "
                f"{saved.get(option)!r}. Leave the option out, or train into another folder."
            )
    dev_source = parse_dev(dev)
    reading = Options(**saved).reading
    if [fingerprint(source, reading) for source in (train, dev_source)] != state["data"]:
        raise ValueError(
            f"Cannot resume {output}: TRAIN or DEV differs from the data that it was started on. "
            "Give the same data, or train into another folder."
        )
    blank = util.load_model_from_config(util.load_config(output / "config.cfg"))
    if saved.get("source"):
        tokenizer: Any = blank.tokenizer
        tokenizer.from_disk(output / checkpoints.LAST / "tokenizer", exclude=["vocab"])
    with making_splits(blank, train, dev_source, output / "corpus", reading) as (_, splits):
        settings = splits.settings()
    if epochs is not None:
        settings |= schedule_settings(state["steps_per_epoch"], epochs)
        if settings["training.max_steps"] < state["step"]:
            raise ValueError(
                f"Cannot resume {output} with --epochs {epochs}: it has already done more. "
                "--epochs counts from the start of the run."
            )
    folder = output / checkpoints.LAST
    with loading(str(folder)):
        last = util.load_config(folder / "config.cfg")
        settings |= _device_settings(last) | _keep_first_stage(last, settings)
        nlp = util.load_model(folder, config=util.dot_to_dict(settings))
    if epochs is not None:
        config = util.load_config(output / "config.cfg", overrides=settings)
        config.to_disk(output / "config.cfg")
    name = saved["component"]
    if kept := state.get("kept"):
        cast(SpanPipe, nlp.get_pipe(name))._keep(load_source(saved["source"], name), kept)
    return Run(_portable(nlp), name, *_read(nlp, splits), output, state)


def _read(nlp: Language, splits: Splits) -> tuple[list[Example], list[Example]]:
    return read_examples(nlp, "train"), [] if splits.dev is None else read_examples(nlp, "dev")


def _keep_first_stage(config: Config, settings: dict[str, Any]) -> dict[str, Any]:
    """A frozen stage is a share of the steps, and must not move when their number does."""
    training = config["training"]
    rate = training["optimizer"]["learn_rate"]
    if "training.max_steps" not in settings or not isinstance(rate, dict) or "frozen" not in rate:
        return {}
    share = round(rate["frozen"] * training["max_steps"]) / settings["training.max_steps"]
    return {"training.optimizer.learn_rate.frozen": min(share, 1.0)}


def _device_settings(config: Config) -> dict[str, Any]:
    """Our own encoder picks its precision as it runs, but spacy-transformers has to be told."""
    if "transformer" not in config["components"]:
        return {}
    on_cuda = get_torch_default_device().type == "cuda"
    return {"components.transformer.model.mixed_precision": on_cuda}


def _portable(nlp: Language) -> Language:
    """Keep mixed precision out of the checkpoints, which could not train on a CPU with it."""
    if nlp.has_pipe("transformer"):
        nlp.get_pipe_config("transformer")["model"]["mixed_precision"] = False
    return nlp
