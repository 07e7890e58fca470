"""The models that tag word pieces: Split-NER's detector, and the single-stage systems."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, cast

import numpy
import torch
from spacy.util import registry
from thinc.api import Model

from ...core.decoding import Candidates
from ...nn.losses import choice_loss
from ...nn.papers.tagger import Tagger
from ...preprocess.batch import Batch
from ...preprocess.sequences import WORD, join
from ...preprocess.surface import spell
from ..detector import surface_sizes
from ..encoders.transformer import EncoderShim, own_encoder
from ..interface import (
    Detection,
    DetectorModel,
    Output,
    SpanModel,
    Task,
    learn_from,
    make_layer,
    no_backprop,
)
from ..shim import TorchShim
from ..warm_start import build_head, start_encoder
from .tagger_inputs import lay_out, room_after
from .tags import n_tags, read_tags


@dataclass(frozen=True)
class _Settings:
    """What a tagger asks. Its `types` are nowhere, in the tags, or in one question each."""

    types: Literal["none", "tags", "questions"]
    question: str
    names: dict[str, str]

    def questions(self, labels: Sequence[str]) -> list[str]:
        if self.types != "questions":
            return [self.question]
        plain = {label: label.replace("_", " ").replace("-", " ").lower() for label in labels}
        return [self.question.replace("{}", self.names.get(x, plain[x])) for x in labels]

    def place(self, label: int) -> tuple[int, int]:
        """Give the question under which a label is tagged, and the type of its tags."""
        return label * (self.types == "questions"), label * (self.types == "tags")


@registry.architectures("spacy-promptner.TagDetector.v1")
def build_tag_detector_v1(
    encoder: Model,
    question: str = "Extract important entity spans from the following text .",
    characters: bool = True,
    patterns: bool = True,
    filters: int = 16,
    feature_width: int = 768,
    rate_scale: float = 1.0,
) -> DetectorModel:
    """Build the published detector. docs/splitner.md explains each setting."""
    surface = surface_sizes(characters, patterns, filters, feature_width)
    return _build(encoder, _Settings("none", question, {}), surface, rate_scale)


@registry.architectures("spacy-promptner.Single.v1")
def build_single_v1(
    encoder: Model,
    question: str = "",
    names: dict[str, str] | None = None,
    characters: bool = True,
    patterns: bool = True,
    filters: int = 16,
    feature_width: int = 768,
    rate_scale: float = 1.0,
) -> SpanModel:
    """Build one tagger that finds and types: by typed tags, or by a question for each label."""
    if question.strip() and "{}" not in question:
        raise ValueError(
            f"The question {question!r} must name each label in turn. Put {{}} where the name "
            'goes, as in "Where is the {} mentioned in the text?", or set question = "".'
        )
    settings = _Settings("questions" if question.strip() else "tags", question, names or {})
    surface = surface_sizes(characters, patterns, filters, feature_width)
    tagger = _build(encoder, settings, surface, rate_scale)
    return make_layer("splitner-single", _forward_single, _initialize_single, tagger, flat=True)


def _initialize_single(model: Model, task: Task) -> None:
    model.layers[0].initialize(Y=task)
    model.set_dim("nO", len(task.labels), force=True)


def _forward_single(model: Model, batch: Batch, is_train: bool) -> tuple[Output, Callable]:
    detection, backprop = model.layers[0](batch, is_train)
    if is_train:
        return learn_from(model, detection.loss)
    return Output(detection.candidates), backprop


def _build(encoder: Model, settings: _Settings, surface: dict, rate_scale: float) -> DetectorModel:
    attrs = {"stage": "detector", "flat": True, "settings": settings, "surface": surface}
    shim = TorchShim(Tagger, rate_scale=rate_scale)
    return make_layer("splitner-tagger", _forward, _initialize, encoder, shim, **attrs)


def _initialize(model: Model, task: Task) -> None:
    settings = model.attrs["settings"]
    if unknown := sorted(settings.names.keys() - set(task.labels)):
        raise ValueError(
            f"The model has names for {unknown}, but the labels are {list(task.labels)}. "
            "Spell the keys of names like the labels."
        )
    encoder = own_encoder(
        model.layers[0],
        "A tagger reads a question and word pieces",
        "use the listener preset, whose detector is nested",
    )
    width = start_encoder(model.layers[0], task)
    room_after(encoder.collator, settings.questions(task.labels))
    model.set_dim("nO", width, force=True)
    n_types = len(task.labels) if settings.types == "tags" else 1
    sizes = {"input_width": width, "n_tags": n_tags(n_types), "surface": model.attrs["surface"]}
    build_head(cast(TorchShim, model.shims[0]), sizes | {"typed": settings.types == "tags"}, task)


def _forward(model: Model, batch: Batch, is_train: bool) -> tuple[Detection, Callable]:
    encoder, head = cast(EncoderShim, model.layers[0].shims[0]), cast(TorchShim, model.shims[0])
    settings, dropout = model.attrs["settings"], model.attrs["dropout_rate"]
    questions = settings.questions(batch.labels)
    batch = batch.learnable(discontinuous=False)
    inputs = list(lay_out(encoder.collator, batch, questions, settings.place))
    n_words = len(batch.words)
    probabilities = numpy.zeros((len(questions), n_words, head.cfg["n_tags"]), "float32")
    probabilities[..., 0] = 1
    word_states = head.zeros(n_words * (settings.types == "none"), model.get_dim("nO"))
    loss: Any = 0.0
    with encoder.running(is_train=is_train, dropout=dropout):
        read = encoder.read([each.pieces for each in inputs])
        # Training takes one mean over all the pieces, and prediction holds one group at a time.
        for groups in [list(read)] if is_train and inputs else ([group] for group in read):
            own = [inputs[i] for group, _, _ in groups for i in group]
            states = torch.cat([states[pieces.mask > 0] for _, states, pieces in groups])
            lengths = [len(each.texts) for each in own]
            spellings = spell([text for each in own for text in each.texts], lengths)
            with head.running(is_train=is_train, dropout=dropout) as network:
                logits = network(states, *map(head.tensor, spellings))
                if is_train:
                    right = numpy.concatenate([each.right_tags(logits.shape[1]) for each in own])
                    loss = choice_loss(logits, head.tensor(right)) / len(right)
            words = join(*(each.pieces for each in own))[:, WORD]
            firsts = ((words >= 0) & (words != numpy.roll(words, 1))).nonzero()[0]
            asked = numpy.repeat([each.question for each in own], lengths)
            probabilities[asked[firsts], words[firsts]] = head.numpy(logits[firsts].softmax(-1))
            if len(word_states):
                word_states[words[firsts]] = head.take(states, firsts)
    found = [read_tags(probabilities[:, a:b]) for a, b in pairwise(batch.words.bounds)]
    spans = batch.joined([each.spans for each in found])
    candidates = Candidates(spans, numpy.concatenate([each.scores for each in found]))
    return Detection(candidates, word_states, loss), no_backprop
