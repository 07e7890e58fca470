"""A preset's settings, filled in from the user's choices and from the training data."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from spacy import util
from spacy.language import Language
from spacy.training import Example
from thinc.api import Config

from ..models.encoders.pretrained import load_config, suggested_rate
from ..pipeline.targets import survey
from .presets import batch_words, habits_of, load_preset, size_schedule


@dataclass
class Options:
    """The user's choices. None leaves one to its default, or to the run being resumed."""

    component: str | None = None
    preset: str | None = None
    encoder: str | None = None
    lang: str | None = None
    spans_key: str | None = None
    seed: int | None = None
    format: str | None = None
    overrides: dict[str, Any] = field(default_factory=dict)

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value not in (None, {})}


class Draft:
    """A config in the making. The user's overrides win over whatever goes into `settings`."""

    def __init__(self, options: Options) -> None:
        options = replace(Options("promptner", "default", None, "en", "sc", 0), **options.given())
        self.name, self.seed = str(options.component), int(options.seed or 0)
        self.options = options
        self.habits = habits_of(self.name, str(options.preset))
        self.settings: dict[str, Any] = {
            "nlp.lang": options.lang,
            "system.seed": self.seed,
            f"components.{self.name}.spans_key": options.spans_key,
        }
        if options.encoder is not None:
            self.settings["paths.encoder"] = options.encoder
        self._preset = load_preset(self.name, str(options.preset), {})
        options.encoder = self.config()["paths"]["encoder"]
        if options.encoder != self._preset["paths"]["encoder"]:
            self._fit_rate(suggested_rate(load_config(str(options.encoder))))

    def config(self) -> Config:
        settings = {**self.settings, **self.options.overrides}
        return load_preset(self.name, str(self.options.preset), settings)

    def build(self, **arguments: Any) -> Language:
        """RETURNS: The pipeline, not yet initialised."""
        return util.load_model_from_config(self.config(), auto_fill=True, **arguments)

    def fit_data(self, nlp: Language, examples: list[Example], epochs: int | None) -> int:
        """Set the overlap, the batch size and the schedule. RETURNS: The updates in an epoch."""
        pipe = nlp.get_pipe_config(self.name)
        found = survey(examples, pipe["spans_key"])
        found.require_gold(self.name, "training")
        if pipe.get("candidates_key") is None:
            self.settings[f"components.{self.name}.overlap"] = found.best_overlap()
        if most := self._preset["training"]["batcher"].get("words"):
            self.settings["training.batcher.words"] = batch_words(sum(map(len, examples)), most)
        batcher = _resolve(self.config().interpolate()["training"]["batcher"])
        steps_per_epoch = sum(1 for _ in batcher(examples))
        self.settings |= schedule_settings(steps_per_epoch, epochs or self.habits.epochs)
        return steps_per_epoch

    def _fit_rate(self, rate: float) -> None:
        """Give another encoder its own rate. New layers keep the preset's, or keep up with it."""
        if rate <= self.habits.keeps_rate_up_to:
            return
        peak = self._preset["training"]["optimizer"]["learn_rate"]["peak"]
        self.settings["training.optimizer.learn_rate.peak"] = rate
        for setting, scale in util.dict_to_dot(self._preset["components"][self.name]).items():
            if setting.endswith("rate_scale"):
                scale = max(round(scale * peak / rate, 2), 1.0)
                self.settings[f"components.{self.name}.{setting}"] = scale


def schedule_settings(steps_per_epoch: int, epochs: int | None) -> dict[str, Any]:
    schedule = size_schedule(steps_per_epoch, epochs)._asdict()
    return {f"training.{name}": value for name, value in schedule.items()}


def read_examples(nlp: Language, corpus: str) -> list[Example]:
    """corpus: "train" or "dev"."""
    config = nlp.config.interpolate()
    return list(_resolve(util.dot_to_object(config, config["training"][f"{corpus}_corpus"]))(nlp))


def _resolve(block: dict[str, Any]) -> Any:
    """Build one registered function, and not its neighbours: the dev corpus may have no path."""
    return util.registry.resolve({"block": block})["block"]
