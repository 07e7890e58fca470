"""Which kind of teacher a name stands for, and the teachers that are spaCy pipelines."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy
from spacy import util
from spacy.language import Language
from spacy.tokens import Doc

from ..annotate.common_words import CommonWords
from ..pipeline.base import SpanPipe
from ..pipeline.outputs import Output, find_output
from ..pipeline.serialization.folders import load_pipeline
from ..util.hashing import hash_files
from .interface import Labelled, Teacher

_LIST_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".gz")
_NEARLY = 0.05  # the lowest score of a span that is worth learning from


def load_teacher(name: str, key: str | None, lang: str, sample: Iterator[str]) -> Teacher:
    """Load a term list's file, a spaCy pipeline, or else a Hugging Face token classifier.

    key: In a pipeline, the span group to learn from, or "ents".
    sample: Passages of the raw text, for a teacher that must see what is usual there.
    """
    path = Path(name)
    if not path.is_file() and ((path / "config.cfg").is_file() or util.is_package(name)):
        return pipeline_teacher(load_pipeline(name), name, key)
    if path.suffix.lower() in _LIST_SUFFIXES and not path.exists():
        raise ValueError(f"There is no file {name}. Correct TEACHER.")
    if key is not None:
        raise ValueError(
            f"The teacher '{name}' is no spaCy pipeline, so it has no span groups. Remove "
            "--teacher-key. To learn only some of its labels, give --labels."
        )
    if path.is_file():
        from .terms import TermTeacher

        return TermTeacher(path, lang, sample)
    from .token_classifier import TokenClassifier

    return TokenClassifier(name, lang)


def teacher_language(name: str) -> str | None:
    """Read the language of a spaCy pipeline without loading it."""
    meta = _home(name) / "meta.json"
    return str(util.load_meta(meta)["lang"]) if meta.is_file() else None


def seen_by(teacher: Teacher) -> set[bytes]:
    """Give the keys of the sentences that a teacher is known to have been trained on."""
    pipes = teacher.nlp.pipeline if isinstance(teacher, PipelineTeacher) else ()
    return {key for _, pipe in pipes if isinstance(pipe, SpanPipe) for key in pipe.seen or ()}


def _home(name: str) -> Path:
    return util.get_package_path(name) if util.is_package(name) else Path(name)


def fingerprint(name: str) -> str:
    """Identify a teacher without loading it: by its files, or else by its name."""
    return hash_files(path, (".", "__py")) if (path := _home(name)).exists() else name


def pipeline_teacher(nlp: Language, name: str, key: str | None) -> "PipelineTeacher":
    return PipelineTeacher(nlp, *find_output(nlp, f"The teacher '{name}'", key, "--teacher-key"))


class PipelineTeacher:
    def __init__(self, nlp: Language, key: str, labels: Sequence[str]) -> None:
        self.nlp, self.key, self.labels, self._common = nlp, key, labels, CommonWords(nlp)

    def label(self, texts: Sequence[str]) -> list[Labelled]:
        self.nlp.max_length = max([self.nlp.max_length, *map(len, texts)]) + 1
        pipes = [pipe for _, pipe in self.nlp.pipeline]
        self._common.keep(texts)
        with self.nlp.memory_zone():
            if not (isinstance(pipes[-1], SpanPipe) and pipes[-1].key == self.key):
                return [self._read(doc) for doc in self.nlp.pipe(texts)]
            docs = list(self.nlp.pipe(texts, disable=self.nlp.pipe_names[-1:]))
            pairs = zip(docs, pipes[-1].propose(docs), strict=True)
            return [self._with_near_misses(pipes[-1], *pair) for pair in pairs]

    def _read(self, doc: Doc) -> Labelled:
        group: Any = doc.ents if self.key == "ents" else doc.spans.get(self.key, ())
        scores = getattr(group, "attrs", {}).get("scores", ())
        entities = Output(self.key, []).entities(doc)
        known = [entity for entity in entities if entity.label in self.labels]
        if len(scores) != len(entities):
            return Labelled(known)
        scored = zip(entities, numpy.nan_to_num(scores, nan=1.0).tolist(), strict=True)
        return Labelled(known, {entity: score for entity, score in scored if entity in known})

    def _with_near_misses(self, pipe: SpanPipe, doc: Doc, candidates: Any) -> Labelled:
        decoder = pipe.decoder
        found = decoder.decode(candidates, pipe.cfg["threshold"])
        pipe.set_annotations([doc], [found.scored(pipe.labels)])
        returned, (near, _) = self._read(doc), decoder.above(candidates, _NEARLY)
        scores = dict(returned.scores or {})
        for entity, score in zip(near.entities(pipe.labels), near.scores.tolist(), strict=True):
            scores[entity] = max(scores.get(entity, 0), score)
        return returned._replace(scores=scores)
