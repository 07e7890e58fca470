"""Everything before the first step of `spacy promptner train`: a new run, or a resumed one."""

import shutil
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from spacy import util
from spacy.language import Language
from spacy.training import Example
from thinc.api import Config, fix_random_seed, get_torch_default_device

from ..models.encoders.pretrained import load_config, suggested_rate
from ..pipeline.storage import loading
from ..pipeline.targets import survey
from . import checkpoints
from .loop import Run
from .presets import batch_words, habits_of, load_preset, size_schedule
from .splits import Splits, fingerprint, make_splits, parse_dev


@dataclass
class Options:
    """The user's choices. None leaves one to its default, or to the run being resumed."""

    component: str | None = None
    preset: str | None = None
    encoder: str | None = None
    lang: str | None = None
    spans_key: str | None = None
    seed: int | None = None
    overrides: dict[str, Any] = field(default_factory=dict)

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value not in (None, {})}


def start_run(train: Path, dev: str, output: Path, options: Options, epochs: int | None) -> Run:
    """Fill a preset from the data, initialise its pipeline, and save the config."""
    options = replace(Options("promptner", "default", None, "en", "sc", 0), **options.given())
    name, key, seed = str(options.component), str(options.spans_key), int(options.seed or 0)
    settings: dict[str, Any] = {
        "nlp.lang": options.lang,
        "system.seed": seed,
        f"components.{name}.spans_key": key,
    }
    if options.encoder is not None:
        settings["paths.encoder"] = options.encoder

    def config() -> Config:
        return load_preset(name, str(options.preset), {**settings, **options.overrides})

    encoder = config()["paths"]["encoder"]
    rate = suggested_rate(load_config(encoder))
    dev_source = parse_dev(dev)
    data = [fingerprint(train), fingerprint(dev_source)]
    splits = make_splits(train, dev_source, output / "corpus", seed)
    settings |= _device_settings(config()) | _path_settings(splits)

    blank = util.load_model_from_config(config(), auto_fill=True)
    key = blank.get_pipe_config(name)["spans_key"]
    train_examples, dev_examples = _read(blank, splits)
    found = survey(train_examples, key)
    found.require_gold(name, "training")
    if splits.dev is not None:
        survey(dev_examples, key).require_gold(name, "development")

    preset, habits = (
        load_preset(name, str(options.preset), {}),
        habits_of(name, str(options.preset)),
    )
    training = preset["training"]
    if encoder != preset["paths"]["encoder"] and rate > habits.keeps_rate_up_to:
        settings |= _rate_settings(preset, name, rate)
    if blank.get_pipe_config(name).get("candidates_key") is None:
        settings[f"components.{name}.overlap"] = found.best_overlap()
    if "words" in training["batcher"]:
        n_words = sum(map(len, train_examples))
        settings["training.batcher.words"] = batch_words(n_words, training["batcher"]["words"])
    steps_per_epoch = _count_batches(config(), train_examples)
    settings |= _schedule_settings(steps_per_epoch, epochs or habits.epochs)

    fix_random_seed(seed)
    nlp = util.load_model_from_config(config(), vocab=blank.vocab, auto_fill=True)
    nlp.initialize(lambda: train_examples)
    if dev_examples:
        nlp(dev_examples[0].predicted.copy())  # what would fail at a checkpoint fails now
    output.mkdir(parents=True, exist_ok=True)
    nlp.config.to_disk(output / "config.cfg")
    for folder in (output / checkpoints.BEST, output / checkpoints.LAST):
        if folder.exists():
            shutil.rmtree(folder)
    state = {
        "step": 0,
        "best_score": -1.0,
        "steps_per_epoch": steps_per_epoch,
        "tune": habits.tunes and f"components.{name}.threshold" not in options.overrides,
        "options": asdict(replace(options, encoder=encoder)),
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
        if value != saved[option]:
            raise ValueError(
                f"Cannot resume {output} with {option} = {value!r}: it was started with "
                f"{saved[option]!r}. Leave the option out, or train into another folder."
            )
    dev_source = parse_dev(dev)
    if [fingerprint(train), fingerprint(dev_source)] != state["data"]:
        raise ValueError(
            f"Cannot resume {output}: TRAIN or DEV differs from the data that it was started on. "
            "Give the same data, or train into another folder."
        )
    splits = make_splits(train, dev_source, output / "corpus", saved["seed"])
    settings = _path_settings(splits)
    if epochs is not None:
        settings |= _schedule_settings(state["steps_per_epoch"], epochs)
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
    return Run(_portable(nlp), saved["component"], *_read(nlp, splits), output, state)


def _read(nlp: Language, splits: Splits) -> tuple[list[Example], list[Example]]:
    config = nlp.config.interpolate()

    def read(corpus: str) -> list[Example]:
        return list(_resolve(util.dot_to_object(config, config["training"][corpus]))(nlp))

    return read("train_corpus"), [] if splits.dev is None else read("dev_corpus")


def _count_batches(config: Config, examples: list[Example]) -> int:
    return sum(1 for _ in _resolve(config.interpolate()["training"]["batcher"])(examples))


def _resolve(block: dict[str, Any]) -> Any:
    """Build one registered function, and not its neighbours: the dev corpus may have no path."""
    return util.registry.resolve({"block": block})["block"]


def _rate_settings(preset: Config, name: str, rate: float) -> dict[str, Any]:
    """Give another encoder its own rate. New layers keep the preset's, or keep up with it."""
    peak = preset["training"]["optimizer"]["learn_rate"]["peak"]
    model = util.dict_to_dot(preset["components"][name]["model"])
    scales = {
        f"components.{name}.model.{setting}": max(round(scale * peak / rate, 2), 1.0)
        for setting, scale in model.items()
        if setting.endswith("rate_scale")
    }
    return {"training.optimizer.learn_rate.peak": rate, **scales}


def _schedule_settings(steps_per_epoch: int, epochs: int | None) -> dict[str, Any]:
    schedule = size_schedule(steps_per_epoch, epochs)._asdict()
    return {f"training.{name}": value for name, value in schedule.items()}


def _keep_first_stage(config: Config, settings: dict[str, Any]) -> dict[str, Any]:
    """A frozen stage is a share of the steps, and must not move when their number does."""
    training = config["training"]
    rate = training["optimizer"]["learn_rate"]
    if "training.max_steps" not in settings or not isinstance(rate, dict) or "frozen" not in rate:
        return {}
    share = round(rate["frozen"] * training["max_steps"]) / settings["training.max_steps"]
    return {"training.optimizer.learn_rate.frozen": min(share, 1.0)}


def _path_settings(splits: Splits) -> dict[str, Any]:
    return {"paths.train": str(splits.train), "paths.dev": splits.dev and str(splits.dev)}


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
