"""`distill` from start to end. The teacher and the student take turns in memory."""

import gc
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import ceil
from pathlib import Path
from typing import NamedTuple

from spacy.training import minibatch_by_words

from ..annotate.discovery import find_inputs
from ..annotate.settings import Settings
from ..core.label_mask import declare_labels
from ..data.log import Log
from ..pipeline.serialization.folders import load_pipeline
from ..preprocess.fingerprints import sentence_keys
from ..training.aims import check_aim
from ..training.checkpoints import LAST
from ..training.config.builder import ConfigBuilder, Options
from ..training.config.sizing import device_batch_words, size_schedule
from ..training.distributed.team import Team
from ..training.holdout import unseen_parts
from ..training.run_folder import RunFolder
from ..training.trainer.steps import Run
from ..training.warm_start import check_source_apart
from ..util.atomic import check_apart
from ..util.terminal import show_notes
from .checks import can_describe, check_dev, check_same_job, check_student
from .corpus import TaughtCorpus, to_gold
from .llm.labelling import LlmLabelling
from .llm.options import LLM, refuse_unused
from .names import Names, choose, declare_names
from .renaming import Renaming
from .scores import Score, score, training_speed
from .student import Student, plan_schedule, read_gold
from .teachers import pipeline_teacher, teacher_language
from .teaching import Labelling, TeacherFacts, short_hash

_BATCH_WORDS = 400


class Request(NamedTuple):
    """The arguments that `train` does not have. docs/distill.md explains them."""

    teacher: str
    teacher_key: str | None
    texts: Path
    settings: Settings
    max_words: int
    cache: Path
    train: Path | None
    dev: Path | None
    gold_weight: int | None
    epochs: int | None
    soft: bool
    resume: bool
    llm: LLM | None = None

    def check_flags(self, options: Options) -> None:
        """Refuse a flag that would have no effect."""
        if self.llm:
            refuse_unused(teacher_key=self.teacher_key)
        if self.gold_weight is not None and not self.train:
            raise ValueError("--gold-weight needs gold to learn from. Add --train, or remove it.")
        of_gold = [x for x in options.reading.given() if x not in ("labels", "map", "quotes")]
        of_gold += ["annotated-labels"] * bool(options.annotated_labels)
        if of_gold and not (self.train or self.dev):
            raise ValueError(
                f"--{of_gold[0]} describes annotated data, and there is none. Add --train or "
                "--dev, or remove it. TEXTS is read by --lines and --text-field, and the teacher's "
                "labels are chosen by --labels."
            )

    def check_apart(self, folder: RunFolder, source: str | None) -> None:
        """Refuse to write over an input, or into a folder that is read."""
        inputs = [path for path in (self.texts, self.train, self.dev) if path and path.exists()]
        for model in filter(None, (self.teacher, source)):
            check_source_apart(model, folder.output)
        for path in inputs:
            check_source_apart(str(path), folder.output)
        check_apart(self.cache, [*inputs, Path(self.teacher), Path(source) if source else None])
        folder.check(filter(Path.is_file, inputs), splits=False)


class Job:
    """Making one reads the inputs, and tries the student's options."""

    facts: TeacherFacts
    labels: list[str]  # the teacher's, after --map and --labels
    names: Names  # the attributes and relations that the student learns

    def __init__(
        self,
        request: Request,
        options: Options,
        folder: RunFolder,
        team: Team,
        say: Callable[..., None],
    ) -> None:
        if not (options.lang or options.source):
            options = replace(options, lang=teacher_language(request.teacher))
        self.request, self.options, self.folder, self.say = request, options, folder, say
        self.team = team
        check_dev(request.dev)
        request.check_flags(options)
        inputs = find_inputs(request.texts, request.settings, log := Log())
        builder = ConfigBuilder(options)
        check_student(builder, request.teacher)
        check_aim(builder, has_dev=request.dev is not None)
        self._aim = builder.options.aim
        self._inherited = builder.source.pipe.labels if builder.source else ()
        self._inherited_names = Names.learned_by(builder.source.pipe) if builder.source else Names()
        self._config, self._name = builder.config(), builder.name
        self.key, lang = str(builder.options.spans_key), str(builder.options.lang)
        kind: Callable[..., Labelling] = Labelling
        if request.llm:
            kind = partial(LlmLabelling, llm=request.llm, spans_key=self.key)
        self.labelling = kind(
            request.teacher,
            request.teacher_key,
            inputs,
            lang,
            request.max_words,
            request.cache,
            Renaming(options.reading).tags,
        )
        if (rejected := self.labelling.survey.rejected).count:
            log.lost["records that cannot be read"] = rejected
        show_notes(*log.lines())
        self.train, self.dev = (
            read_gold(path, self.labelling.nlp, self.key, options.reading, options.annotated_labels)
            for path in (request.train, request.dev)
        )
        self.renaming = Renaming(options.reading, self.train.own_labels | self.dev.own_labels)
        both = sorted({*self.train.labels, *self.dev.labels})
        for gold, labels in (self.train, self.train.labels), (self.dev, both):
            for doc in gold.docs:
                declare_labels(doc, options.annotated_labels or labels)
        named = self.train.names.union(self.dev.names)
        for gold, names in (self.train, self.train.names), (self.dev, named):
            for doc in gold.docs:
                declare_names(doc, self.key, names)
        self.labelling.meet_gold(self.train.docs, self.renaming)
        seen = sentence_keys(self.train.docs)
        unseen = [part for doc in self.dev.docs for part in unseen_parts(doc, seen)[0]]
        self.scored = unseen if any(doc.spans.get(self.key) for doc in unseen) else self.dev.docs
        self._plan(self.labelling.n_words)
        self._is_begun = request.resume and (folder.current / LAST).exists()
        if not self._is_begun:
            texts = map(str.split, self.labelling.first_texts(100))
            batch = next(iter(minibatch_by_words(texts, _BATCH_WORDS)))
            self._speed = training_speed(options, [" ".join(words) for words in batch])
            gc.collect()

    def teach(self) -> None:
        digests = [self.dev.digest, self.train.digest]  # which cover --map and --labels
        digests += ["renamed"] * bool(self.dev.docs and self.renaming.is_given)
        arguments = self.scored, short_hash(digests), self.key, self.renaming
        self.facts = self.labelling.run(*arguments, self._meet)
        announced = self.labels
        self._settle(self.facts)
        if late := [label for label in self.labels if label not in announced]:
            self.say(f"Later in the text, the teacher also gave {', '.join(late)}.")

    def start_student(self) -> Run:
        keys = {key.hex() for key in sentence_keys(self.dev.docs)}
        path, n_words = self.labelling.path, self.labelling.n_words
        taught = self.names.shared(self.facts.names)
        self.corpus = TaughtCorpus(
            path, self.renaming, taught, n_words, keys, holds_out=not self.dev.docs
        )
        if self.corpus.n_in_dev:
            show_notes(
                f"Left out: passages that hold a sentence of --dev ({self.corpus.n_in_dev:,})."
            )
        if not self.corpus.labels:
            raise ValueError(
                f"The teacher found no entity in the {self.corpus.n_words:,} words that are left "
                "to train on. Check that it suits these texts, or give more of them."
            )
        n_entities = self.corpus.labels.total()
        self.say(f"The teacher found {n_entities:,} entities in the text to train on. See {path}")
        options = self._with_names()
        self._plan(self.corpus.n_words)
        schedule = self.schedule
        if self._is_begun:  # its length is saved with it
            schedule = schedule._replace(epochs=self.request.epochs)
        data = self.corpus, self.labels, self.facts.thresholds or {}, self.train, self.dev
        student = Student(self.labelling, *data, self.key, self._sample)
        soft, resume = self.request.soft, self.request.resume
        return student.start(self.folder, options, schedule, self.team, soft=soft, resume=resume)

    def _with_names(self) -> Options:
        """Leave out the attributes and relations that have no example, and ask for the others."""
        known = self.corpus.found.union(self.train.names).union(self._inherited_names)
        if any(unseen := self.names.without(known)):
            where = "on the labels that stay" if self.renaming.is_given else "in TEXTS"
            show_notes(f"Not learned, since the teacher found no example {where}: {unseen}.")
        self.names = self.names.without(unseen)
        asked = self.names._asdict().items()
        settled: dict = {x: list(own) for x, own in asked if own or getattr(self.options, x)}
        return replace(self.options, **settled)

    def score_student(self, model: Path) -> Score:
        """Score on dev data, or else on the teacher's labels for the held-out passages."""
        nlp, path = self.labelling.nlp, self.labelling.path
        docs = self.scored or [to_gold(nlp, x, self.key, path) for x in self.corpus.held_out]
        for doc in () if self.scored else docs:
            declare_labels(doc, self.labels)
        student = pipeline_teacher(load_pipeline(str(model.absolute())), str(model), self.key)
        return score(
            student, docs or list(map(nlp.tokenizer, self.labelling.first_texts(20))), self.key
        )

    def _plan(self, n_raw: int) -> None:
        request = self.request
        self.schedule = plan_schedule(
            n_raw, self.train.n_words, request.gold_weight, request.epochs, self.options.layers
        )

    def _meet(self, facts: TeacherFacts) -> None:
        """Check and announce the job, before the teacher labels any text."""
        offered = facts.names
        if any(offered) and not can_describe(self._config, self._name):
            show_notes(f"Not learned, since only the default and listener presets can: {offered}.")
            offered = Names()
        asked = self.options.attributes, self.options.relations
        self.names = choose(*asked, offered.union(self._inherited_names), self.train.details)
        self._settle(facts)
        if self._aim:
            self._aim.check_labels({*self.labels, *self.train.labels, *self._inherited})
        if self._is_begun:
            check_same_job(self.folder, self._sample)
        self._announce(facts)

    def _settle(self, facts: TeacherFacts) -> None:
        """Set what depends on the teacher's labels."""
        request, path = self.request, self.labelling.path
        self.labels, changes = (
            self.renaming.labels(facts.labels),
            self.renaming.changes(facts.labels),
        )
        choices = [self.train.digest, self.dev.digest, self.key, request.gold_weight, request.soft]
        name = short_hash([*choices, *(x for x in (changes, self.names) if any(x))])
        self._sample = path.with_name(f"{path.stem}-{name}-sample.spacy")

    def _announce(self, facts: TeacherFacts) -> None:
        n_all, n_raw = self.labelling.survey.n_words, self.labelling.n_words
        self.say(f"TEXTS has {n_all:,} words. The teacher's labels: {', '.join(facts.labels)}.")
        if self.labels != facts.labels:
            self.say(f"After --map and --labels, it teaches {', '.join(self.labels)}.")
        if any(self.names):
            self.say(f"The student also learns {self.names}.")
        if n_raw < n_all:
            self.say(f"An even sample of about {n_raw:,} is used. For more, raise --max-words.")
        gold, ours = set(self.train.labels or self.dev.labels), set(self.labels)
        for labels, has, lacks in (
            (ours - gold, "teacher", "gold"),
            (gold - ours, "gold", "teacher"),
        ):
            if gold and labels:
                self.say(
                    f"Only the {has} has {', '.join(sorted(labels))}, so the {lacks} counts as "
                    "not annotated for that."
                )
        if any(unasked := self.train.names.without(self.names)):
            self.say(f"Not learned from the gold: {unasked}. See --attributes and --relations.")
        if facts.n_seen:
            show_notes(
                f"Note: the teacher was {'shown' if self.request.llm else 'trained on'} "
                f"{facts.n_seen:,} of --dev's sentences with entities, so its score there is too "
                "high."
            )
        if not self._is_begun:
            self._estimate(facts)

    def _estimate(self, facts: TeacherFacts) -> None:
        _, n_words, epochs = self.schedule
        batch = device_batch_words(n_words, _BATCH_WORDS, epochs, self.team.size)
        steps = size_schedule(ceil(n_words / batch / self.team.size), epochs).max_steps
        training = _duration(steps * batch / self._speed)
        if self.labelling.path.exists():
            self.say(f"The teacher has labelled them before. Training will take about {training}.")
        elif self.request.llm:
            self.say(f"After the LLM has labelled them, training will take about {training}.")
        else:
            labelling = _duration(self.labelling.n_words / facts.score.words_per_second)
            self.say(f"Labelling will take about {labelling}, and training about {training}.")


def _duration(seconds: float) -> str:
    minutes = ceil(seconds / 60)
    return f"{minutes / 60:.1f} hours" if minutes > 90 else f"{minutes} minute{'s' * (minutes > 1)}"
