"""A pipe that saves itself with checksums, and names the part that fails to load."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import srsly
from spacy import util
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokenizer import Tokenizer

from ...models.model import SpanModel
from ...preprocess.fingerprints import KEY_BYTES
from ...preprocess.furniture import KINDS
from ...preprocess.view import View
from ...preprocess.word_rules import WordRules
from ...util.configs import has_gold_preproc
from .card import write_card
from .privacy import save_privately
from .state import checksum, dump_state, load_state, loading, verified
from .vocab import public_vocab


class StoredPipe(TrainablePipe):
    model: SpanModel
    _configured: dict[str, Any]  # the settings that the pipe was made with
    seen: set[bytes] | None  # the keys of the sentences that were trained on, if they are known

    def __init__(self) -> None:
        self.seen = None
        self.view = View()
        self._home: tuple[Any, bool] = None, False
        save_privately()

    def live_in(self, nlp: Language) -> Self:
        """Note what makes the words of the pipeline in which this one is initialised or loaded."""
        tokenizer = nlp.tokenizer if type(nlp.tokenizer) is Tokenizer else None
        self._home = tokenizer, has_gold_preproc(nlp.config, "train")
        return self

    def _home_view(self, omits: tuple[str, ...] = KINDS) -> View:
        tokenizer, is_given = self._home
        return View(WordRules.of(None if is_given else tokenizer), omits, is_given)

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state)  # type: ignore[misc]
        save_privately()

    @property
    def finds_parts(self) -> bool:
        """Whether the model finds discontinuous entities."""
        return self.model.finds_parts

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        parts = self._parts(exclude)
        state = self._state({name: checksum(data) for name, data in parts.items()})
        writers = {name: partial(bytes, data) for name, data in parts.items()}
        others = {
            "cfg": lambda: srsly.json_dumps(state),
            "vocab": lambda: public_vocab(self.vocab, self.cfg["labels"]).to_bytes(exclude=exclude),
        }
        return util.to_bytes({**others, **writers}, exclude)

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        place, sums = f"the saved '{self.name}'", {}
        readers: dict[str, Callable[[bytes], Any]] = {
            "cfg": lambda data: sums.update(self._load_state(srsly.json_loads(data), place)),
            "vocab": lambda data: self.vocab.from_bytes(data, exclude=exclude),
            "model": lambda data: self._load_model(verified(data, sums.get("model"))),
            "seen": lambda data: self._load_seen(data, sums),
            "words": lambda data: self._load_words(data, sums),
        }
        with loading(place):
            util.from_bytes(bytes_data, readers, exclude)
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        folder, parts = Path(path), self._parts(exclude)
        sums = {name: checksum(data) for name, data in parts.items()}
        if self.model.stage.listeners:
            shared = _shared_weights(folder)
            sums |= {name: checksum((folder.parent / name[3:]).read_bytes()) for name in shared}
        writers: Any = {name: partial(Path.write_bytes, data=x) for name, x in parts.items()}
        others: dict[str, Any] = {
            "cfg": lambda p: srsly.write_json(p, self._state(sums)),
            "vocab": lambda p: public_vocab(self.vocab, self.cfg["labels"]).to_disk(
                p, exclude=exclude
            ),
        }
        util.to_disk(folder, {**others, **writers}, exclude)
        if "seen" not in (*parts, *exclude):
            (folder / "seen").unlink(missing_ok=True)  # an earlier model's
        write_card(folder.parent)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        sums: dict[str, str] = {}
        readers = {
            "cfg": lambda p: sums.update(self._load_state(srsly.read_json(p), str(p))),
            "vocab": lambda p: self.vocab.from_disk(p, exclude=exclude),
            "model": lambda p: self._load_model(verified(p.read_bytes(), sums.get("model"))),
            "seen": lambda p: p.exists() and self._load_seen(p.read_bytes(), sums),
            "words": lambda p: "words" in sums and self._load_words(p.read_bytes(), sums),
        }
        for part, read in readers.items():
            if part not in exclude:
                with loading(str(Path(path, part))):
                    read(Path(path, part))
        for name in sums.keys() - readers.keys():
            if (file := Path(path).parent / name[3:]).is_file():
                with loading(str(file)):
                    verified(file.read_bytes(), sums[name])
        return self

    def _parts(self, exclude: Iterable[str]) -> dict[str, bytes]:
        """Serialise the parts that get a checksum."""
        parts = {} if "model" in exclude else {"model": self.model.to_bytes()}
        if self.seen is not None and "seen" not in exclude and not self.model.stage.is_exported:
            parts["seen"] = b"".join(sorted(self.seen))
        if "words" not in exclude:
            parts["words"] = self.view.rules.data
        return parts

    def _state(self, checksums: dict[str, str]) -> dict[str, Any]:
        state = dump_state(self.cfg, self._configured)
        view = {"omits": list(self.view.omits), "is_given": self.view.is_given}
        view["cuts_kept"] = self.view.cuts_kept
        return {**state, "view": view, "checksums": checksums}

    def _load_state(self, state: Any, place: str) -> dict[str, str]:
        """Take a saved `cfg`, and give its checksums."""
        self.cfg.update(load_state(state, self._configured, place))
        sums, view = dict(state.get("checksums", {})), state.get("view")
        if "words" not in sums:  # an older one's rules are those that its pipeline has just loaded
            self.view = self._home_view()
        if view is None:
            self.view = self.view.of_token_model()
        else:
            omits, cuts_kept = tuple(view["omits"]), view.get("cuts_kept", True)
            self.view = View(self.view.rules, omits, view["is_given"], cuts_kept)
        return sums

    def _load_words(self, data: bytes, checksums: dict[str, str]) -> None:
        self.view = replace(self.view, rules=WordRules(verified(data, checksums.get("words"))))

    def _load_seen(self, data: bytes, checksums: dict[str, str]) -> None:
        if "seen" in checksums:  # or else it was left by another model
            data = verified(data, checksums["seen"])
            self.seen = {data[i : i + KEY_BYTES] for i in range(0, len(data), KEY_BYTES)}

    def _load_model(self, data: bytes) -> None:
        self.model.from_bytes(data)
        self.seen, labels = None, tuple(self.cfg["labels"])
        if self.model.has_dim("nO") and self.model.get_dim("nO") != len(labels):
            raise ValueError(f"{self.model.get_dim('nO')} outputs for the labels {labels}")


def _shared_weights(folder: Path) -> list[str]:
    """Find the files of the transformers that a pipeline has saved before this component's.

    RETURNS: Their paths from the component's folder.
    """
    if not (folder.parent / "config.cfg").is_file():
        return []
    config = util.load_config(folder.parent / "config.cfg")
    names = config.get("nlp", {}).get("pipeline", [])
    before = names[: names.index(folder.name)] if folder.name in names else []
    shared = [x for x in before if config["components"][x].get("factory") == "transformer"]
    return [f"../{name}/model" for name in shared if (folder.parent / name / "model").is_file()]
