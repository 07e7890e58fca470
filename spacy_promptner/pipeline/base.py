"""What span components share: labels, updates, `doc.spans`, saving and loading."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy
import srsly
from numpy.typing import NDArray
from spacy import util
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc, Span, SpanGroup
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.vocab import Vocab
from thinc.api import Optimizer, set_dropout_rate

from ..core.calibration import Calibration
from ..core.decoding import Candidates, Overlap, Scored, decode, filter_overlap
from ..core.entities import Entity, in_order
from ..core.label_mask import annotated_labels, check_known
from ..models.encoders.pretrained import keep_off_hub_kernels
from ..models.interface import Batch, SpanModel, Task, by_tokens
from ..models.warm_start import spare_inherited
from ..preprocess.fingerprints import sentence_keys
from ..preprocess.gold import Survey, align_gold, survey
from ..preprocess.words import word_tokens
from . import checks
from .labels import choose_labels, unseen_labels
from .pseudo_labels import complete
from .storage import (
    checksum,
    dump_keys,
    dump_state,
    load_keys,
    load_state,
    loading,
    shared_weights,
    verified,
)
from .warm_start import Source, load_source, take_weights


class SpanPipe(TrainablePipe):
    def __init__(
        self,
        vocab: Vocab,
        model: SpanModel,
        name: str,
        *,
        spans_key: str,
        threshold: float,
        overlap: Overlap,
        set_ents: bool,
        scorer: Callable | None,
        **settings: Any,
    ) -> None:
        if not 0 <= threshold <= 1:
            raise ValueError(
                f"The threshold of '{name}' is {threshold}. Scores are probabilities, so set "
                f"it between 0 and 1 in [components.{name}]."
            )
        self.vocab = vocab
        self.model = model
        self.name = name
        self.scorer = scorer
        self._configured = {
            "spans_key": spans_key,
            "threshold": threshold,
            "overlap": overlap,
            "set_ents": set_ents,
            **settings,
        }
        self.cfg: dict[str, Any] = {"labels": [], "calibration": Calibration(), **self._configured}
        # The keys of the sentences that the weights were trained on; None if that is not known.
        self.seen: set[bytes] | None = None
        self._suggested_rate: float | None = None
        self._teacher: Source | None = None
        self._kept: list[str] = []
        self._surveyed = False
        self._seen_gold = False
        self._seen_nesting = False
        # The scores that have a weight by default, and whether this pipe gives each.
        self._score_names = {f"spans_{{}}_{metric}": True for metric in "fpr"}

    @property
    def key(self) -> str:
        """The key in `doc.spans` that gold is read from and predictions are written to."""
        return str(self.cfg["spans_key"])

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.cfg["labels"])

    @property
    def label_data(self) -> list[str]:
        return list(self.labels)

    def add_label(self, label: str) -> int:
        """RETURNS: 1 if the label is new. Labels are fixed once the model is initialised."""
        if not isinstance(label, str) or not label:
            raise ValueError(f"A label of '{self.name}' must be a non-empty string: {label!r}.")
        if label in self.labels:
            return 0
        if self.model.has_dim("nO"):
            raise self._unknown_label(label)
        self.cfg["labels"].append(label)
        self.vocab.strings.add(label)
        return 1

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
        start_from: str | None = None,
    ) -> None:
        """Check the training data, collect its labels, and build the model.

        labels: Labels to have besides those in the data. They suffice where there is no data.
        start_from: A trained pipeline, whose weights this one takes.
        """
        validate_get_examples(get_examples, f"{type(self).__name__}.initialize")
        found = survey(get_examples(), self.key)
        known = [*self.labels, *(labels or ())]
        source = None if start_from is None else load_source(start_from, self.name)
        # Without data, spaCy passes one dummy Doc.
        if not (known or source) or found.n_docs > 1 or found.keys or found.n_with_ents:
            found.require_gold(self.name, "training")
            found.warn(self.name, "free" if self._is_flat else self.cfg["overlap"])
            self._check_nesting(found)
        source_labels = source and source.pipe.labels
        chosen = choose_labels(self.name, known, source_labels or (), found)
        if source is not None:
            take_weights(source, nlp, self.name)
        keeps_all = source is not None and set(source.pipe.labels) <= set(chosen)
        self.cfg["labels"] = chosen
        self.cfg["calibration"] = (
            source.pipe.cfg["calibration"] if source and keeps_all else Calibration()
        )
        for label in self.labels:
            self.vocab.strings.add(label)

        def gold() -> Iterator[tuple[Doc, list[Entity]]]:
            for example in get_examples():
                if targets := align_gold(example, self.key):
                    yield example.predicted, targets.entities

        multilabel = self.cfg["overlap"] == "free"
        kept = unseen_labels(source_labels or (), found)
        task = Task(self.labels, multilabel, found.longest_entity, gold, source_labels, kept)
        self.model.initialize(Y=task)  # type: ignore[arg-type]
        self._keep(source, kept)
        self.seen = copy(source.pipe.seen) if source else set()
        self._surveyed = self._seen_gold = bool(found.labels)
        self._suggested_rate = checks.encoder_rate(self.model, nlp, self.name)
        if nlp is not None:
            keep_off_hub_kernels(nlp)
            checks.follow_spans_key(nlp, self.key, self._score_names)
            self._check_rate(checks.scheduled_peak(nlp))

    def _keep(self, source: Source | None, labels: list[str]) -> None:
        """Train from now on so that these labels of the source stay as they are."""
        self._teacher, self._kept = source if labels else None, labels
        if labels and source and source.pipe.cfg.get("candidates_key") is not None:
            raise ValueError(
                f"'{self.name}' only types given spans, so it cannot keep the labels {labels} "
                "without examples of them. Add some of the source's training data."
            )
        if labels:
            spare_inherited(self.model, self.labels, labels)

    def predict(self, docs: Iterable[Doc]) -> list[Scored]:
        """RETURNS: For each Doc, its scored entities, best first, whose offsets count tokens."""
        return [
            self._decode(candidates, self.cfg["threshold"]) for candidates in self._propose(docs)
        ]

    def _propose(self, docs: Iterable[Doc]) -> Iterator[Candidates]:
        """Yield the model's candidates for each Doc, with offsets that count tokens."""
        self._require_model()
        for batch in by_tokens(docs):
            output = self.model.predict(self._batch(batch))
            for doc, candidates in zip(batch, output.candidates, strict=True):
                tokens = word_tokens(doc)
                starts, ends = candidates.spans.T
                spans = numpy.column_stack([tokens[starts], tokens[ends - 1] + 1])
                yield candidates._replace(spans=spans)

    def _batch(self, docs: list[Doc]) -> Batch:
        return Batch(docs, self.labels)

    def _decode(self, candidates: Candidates, threshold: float) -> Scored:
        candidates = candidates._replace(scores=self.cfg["calibration"].apply(candidates.scores))
        return decode(candidates, self.labels, threshold=threshold, overlap=self.cfg["overlap"])

    def set_annotations(self, docs: Iterable[Doc], predictions: Sequence[Scored]) -> None:
        for doc, scored in zip(docs, predictions, strict=True):
            ordered = in_order(scored)
            doc.spans[self.key] = SpanGroup(
                doc,
                name=self.key,
                spans=[Span(doc, *entity) for entity in ordered],
                attrs={"scores": numpy.array([scored[e] for e in ordered], dtype="float32")},
            )
            if self.cfg["set_ents"]:
                doc.ents = [Span(doc, *entity) for entity in filter_overlap(scored, "flat")]

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        examples = list(examples)
        validate_examples(examples, f"{type(self).__name__}.update")
        self._require_model()
        docs = [example.predicted for example in examples]
        if not any(len(doc) for doc in docs):
            return losses
        set_dropout_rate(self.model, drop)
        batch = Batch(docs, self.labels, self._gold(examples), unannotated=self._gaps(examples))
        if self._teacher is not None:
            batch = complete(batch, self._teacher, self._kept, self.cfg["overlap"])
        output, backprop = self.model.begin_update(batch)
        if not math.isfinite(output.loss):
            raise FloatingPointError(
                f"Training diverged: the loss of '{self.name}' is {output.loss}. Lower the "
                "learning rate in [training.optimizer]."
            )
        backprop(1.0)  # type: ignore[arg-type]
        if self.seen is not None:
            self.seen |= sentence_keys(example.reference for example in examples)
        if sgd:
            self.finish_update(sgd)
        losses[self.name] += output.loss
        return losses

    def finish_update(self, sgd: Optimizer) -> None:
        self._check_rate(sgd.learn_rate)
        self.model.finish_update(sgd)

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        if not self.scorer:
            return {}
        examples = list(examples)
        return self._score(examples, self._count_stages(examples), **kwargs)

    def _score(
        self, examples: list[Example], stages: Counter[str], **kwargs: Any
    ) -> dict[str, Any]:
        scores = self.scorer(examples, **{**kwargs, "spans_key": self.key}) if self.scorer else {}
        return {**scores, **self._score_stages(stages)}

    def _count_stages(self, examples: Sequence[Example]) -> Counter[str]:
        """Count what a model of several stages is scored on. Counts of batches can be added."""
        return Counter()

    def _score_stages(self, counts: Counter[str]) -> dict[str, float]:
        return {}

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        parts = self._parts(exclude)
        state = self._state({name: checksum(data) for name, data in parts.items()})
        writers = {name: partial(bytes, data) for name, data in parts.items()}
        others = {
            "cfg": lambda: srsly.json_dumps(state),
            "vocab": lambda: self.vocab.to_bytes(exclude=exclude),
        }
        return util.to_bytes({**others, **writers}, exclude)

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        place, sums = f"the saved '{self.name}'", {}
        readers: dict[str, Callable[[bytes], Any]] = {
            "cfg": lambda data: sums.update(self._load_state(srsly.json_loads(data), place)),
            "vocab": lambda data: self.vocab.from_bytes(data, exclude=exclude),
            "model": lambda data: self._load_model(verified(data, sums.get("model"))),
            "seen": lambda data: self._load_seen(data, sums),
        }
        with loading(place):
            util.from_bytes(bytes_data, readers, exclude)
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        folder, parts = Path(path), self._parts(exclude)
        sums = {name: checksum(data) for name, data in parts.items()}
        if any(node.name == "promptner-listener" for node in self.model.walk()):
            shared = shared_weights(folder)
            sums |= {name: checksum((folder.parent / name[3:]).read_bytes()) for name in shared}
        writers: Any = {name: partial(Path.write_bytes, data=x) for name, x in parts.items()}
        others: dict[str, Any] = {
            "cfg": lambda p: srsly.write_json(p, self._state(sums)),
            "vocab": lambda p: self.vocab.to_disk(p, exclude=exclude),
        }
        util.to_disk(folder, {**others, **writers}, exclude)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        sums: dict[str, str] = {}
        readers = {
            "cfg": lambda p: sums.update(self._load_state(srsly.read_json(p), str(p))),
            "vocab": lambda p: self.vocab.from_disk(p, exclude=exclude),
            "model": lambda p: self._load_model(verified(p.read_bytes(), sums.get("model"))),
            "seen": lambda p: p.exists() and self._load_seen(p.read_bytes(), sums),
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
        if self.seen is not None and "seen" not in exclude:
            parts["seen"] = dump_keys(self.seen)
        return parts

    def _state(self, checksums: dict[str, str]) -> dict[str, Any]:
        return {**dump_state(self.cfg, self._configured), "checksums": checksums}

    def _load_state(self, state: Any, place: str) -> dict[str, str]:
        """RETURNS: The checksums."""
        self.cfg.update(load_state(state, self._configured, place))
        return dict(state.get("checksums", {}))

    def _load_seen(self, data: bytes, checksums: dict[str, str]) -> None:
        if "seen" in checksums:  # or else it was left by another model
            self.seen = load_keys(verified(data, checksums["seen"]))

    def _load_model(self, data: bytes) -> None:
        self.model.from_bytes(data)
        self.seen = None
        if self.model.has_dim("nO") and self.model.get_dim("nO") != len(self.labels):
            raise ValueError(f"{self.model.get_dim('nO')} outputs for the labels {self.labels}")
        self._suggested_rate = checks.encoder_rate(self.model)

    def _gold(self, examples: list[Example]) -> list[list[Entity] | None]:
        """Align a batch's gold. A loaded or sourced pipe has surveyed no data: check it here."""
        targets = [align_gold(example, self.key) for example in examples]
        for target in filter(None, targets):
            for entity in target.entities:
                if entity.label not in self.labels:
                    raise self._unknown_label(entity.label)
        self._seen_gold |= any(targets)
        if not self._surveyed and not all(t and not t.misaligned for t in targets):
            found = survey(examples, self.key)
            if not self._seen_gold and (found.keys or found.n_with_ents):
                found.require_gold(self.name, "training")
            found.warn(self.name, "free")
        if self._is_flat and not (self._surveyed or self._seen_nesting):
            self._check_nesting(survey(examples, self.key))
        return [None if target is None else target.entities for target in targets]

    def _gaps(self, examples: list[Example]) -> NDArray[numpy.bool_] | None:
        """RETURNS: `Batch.unannotated`."""
        gaps = numpy.zeros((len(examples), len(self.labels)), "bool")
        for row, example in zip(gaps, examples, strict=True):
            if (annotated := annotated_labels(example.reference)) is not None:
                check_known(annotated, self.labels)
                row[:] = [label not in annotated for label in self.labels]
        return gaps if gaps.any() else None

    @property
    def _is_flat(self) -> bool:
        return bool(self.model.attrs.get("flat"))

    def _check_nesting(self, found: Survey) -> None:
        if self._is_flat:
            found.warn_of_nesting(self.name)
            self._seen_nesting = bool(found.n_inner)

    def _check_rate(self, rate: float) -> None:
        if checks.warn_if_too_fast(self.name, rate, self._suggested_rate):
            self._suggested_rate = None

    def _require_model(self) -> None:
        if not self.model.has_dim("nO"):
            raise ValueError(
                f"'{self.name}' has no weights yet. Call nlp.initialize() with training "
                "examples and train it, or load a trained pipeline."
            )

    def _unknown_label(self, label: str) -> ValueError:
        return ValueError(
            f"'{self.name}' was initialised with the labels {list(self.labels)}, and cannot "
            f"take '{label}' afterwards. Start a new component from this one, with "
            "`spacy promptner train --from` or with start_from in "
            f"[initialize.components.{self.name}]."
        )
