"""How well and how fast a teacher or a student labels some texts."""

import time
import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from spacy.tokens import Doc, Span
from spacy.training import Example

from ..core.metrics import count
from ..data.documents import with_context
from ..data.records import PLACE
from ..data.stats.counts import TEACHERS_LABELS
from ..pipeline.scorer import entities_of, judged
from ..pipeline.warm_start import take_transformer
from ..preprocess.spacing import raw_text
from ..training.config.builder import ConfigBuilder, Options
from .interface import Teacher, label_all
from .passages import count_words
from .teachers import PipelineTeacher


class Score(NamedTuple):
    """f1: None if there was nothing to compare with."""

    f1: float | None
    words_per_second: int


def score(teacher: Teacher, gold: Sequence[Doc], key: str) -> Score:
    """Compare with the spans of some Docs, by their characters, and time that."""
    if isinstance(teacher, PipelineTeacher):
        gold = list(with_context(gold, teacher.nlp))
    texts, pairs = list(map(raw_text, gold)), []
    teacher.label(["A"])  # the first call sets things up
    started = time.perf_counter()
    found = list(label_all(teacher, texts))
    speed = round(sum(map(count_words, texts)) / (time.perf_counter() - started))
    for doc, text, labelled in zip(gold, texts, found, strict=True):
        if key in doc.spans:
            letters = [0, *accumulate(not character.isspace() for character in text)]
            entities = {entity.moved(letters.__getitem__) for entity in labelled.entities}
            wanted = entities_of(doc, key)
            pairs.append((wanted, judged(entities, wanted, doc)))
    counts = count(pairs)[0]
    return Score(counts.to_dict()["f"] if counts.gold else None, max(speed, 1))


def training_speed(options: Options, texts: Sequence[str]) -> float:
    """Time a few updates of a throwaway student, in words a second. It also tries the options."""
    with warnings.catch_warnings(action="ignore"):
        builder = ConfigBuilder(replace(options, annotated_labels=None))
        nlp = builder.build()
        key, examples = nlp.get_pipe_config(builder.name)["spans_key"], []
        for text in texts:
            reference = nlp.tokenizer(text)
            reference.user_data[PLACE] = TEACHERS_LABELS
            reference.spans[key] = [Span(reference, 0, 1, "X")]
            examples.append(Example(nlp.tokenizer(text), reference))
        take_transformer(builder.source, nlp, builder.name)
        optimizer = nlp.initialize(lambda: examples)
        seconds = []
        for _ in range(3):
            started = time.perf_counter()
            nlp.update(examples, sgd=optimizer, drop=0.1)
            seconds.append(time.perf_counter() - started)
    return sum(map(count_words, texts)) / min(seconds)
