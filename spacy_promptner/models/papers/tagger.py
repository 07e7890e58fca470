"""The models that tag word pieces: Split-NER's detector, and the single-stage systems."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, cast

import numpy
import torch
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model
from thinc.types import Floats2d
from torch import Tensor

from ...nn.encoder import Pieces
from ...nn.losses import choice_loss
from ...nn.papers.tagger import Tagger
from ..encoders.transformer import EncoderShim, own_encoder
from ..interface import Batch, Output, SpanModel, Task
from ..shim import TorchShim
from ..stages import Detection, DetectorModel, surface_sizes
from ..warm_start import build_head, start_encoder
from .tagger_inputs import TagRow, lay_out, right_tags, room_after
from .tags import n_tags, read_tags


@dataclass(frozen=True)
class _Settings:
    """types: Where the labels are: nowhere, in the tags, or in one question each."""

    types: Literal["none", "tags", "questions"]
    question: str
    names: dict[str, str]

    def questions(self, labels: Sequence[str]) -> list[str]:
        if self.types != "questions":
            return [self.question]
        plain = {label: label.replace("_", " ").replace("-", " ").lower() for label in labels}
        return [self.question.replace("{}", self.names.get(x, plain[x])) for x in labels]

    def place(self, label: int) -> tuple[int, int]:
        """RETURNS: The question under which a label is tagged, and the type of its tags."""
        return label * (self.types == "questions"), label * (self.types == "tags")


@registry.architectures("spacy-promptner.TagDetector.v1")
def build_tag_detector_v1(
    encoder: Model[list[Doc], list[Floats2d]],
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
    encoder: Model[list[Doc], list[Floats2d]],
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
    return Model(
        "splitner-single",
        _forward_single,
        init=_initialize_single,
        layers=[tagger],
        dims={"nO": None},
        attrs={"flat": True},
    )


def _initialize_single(model: Model, X: Any = None, Y: Task | None = None) -> None:
    assert Y is not None
    model.layers[0].initialize(Y=Y)
    model.set_dim("nO", len(Y.labels), force=True)


def _forward_single(model: Model, batch: Batch, is_train: bool) -> tuple[Output, Callable]:
    detection, backprop = model.layers[0](batch, is_train)
    return Output(detection.candidates, detection.loss), backprop


def _build(encoder: Model, settings: _Settings, surface: dict, rate_scale: float) -> DetectorModel:
    attrs = {"stage": "detector", "flat": True, "settings": settings, "surface": surface}
    return Model(
        "splitner-tagger",
        _forward,
        init=_initialize,
        layers=[encoder],
        dims={"nO": None},
        attrs={"dropout_rate": 0.0, **attrs},
        shims=[TorchShim(Tagger, rate_scale=rate_scale)],
    )


def _initialize(model: Model, X: Any = None, Y: Task | None = None) -> None:
    assert Y is not None
    settings = model.attrs["settings"]
    if unknown := sorted(settings.names.keys() - set(Y.labels)):
        raise ValueError(
            f"The model has names for {unknown}, but the labels are {list(Y.labels)}. "
            "Spell the keys of names like the labels."
        )
    encoder = own_encoder(
        model.layers[0],
        "A tagger reads a question and word pieces",
        "use the listener preset, whose detector is nested",
    )
    width = start_encoder(model.layers[0], Y)
    room_after(encoder, settings.questions(Y.labels))
    model.set_dim("nO", width, force=True)
    n_types = len(Y.labels) if settings.types == "tags" else 1
    sizes = {"input_width": width, "n_tags": n_tags(n_types), "surface": model.attrs["surface"]}
    build_head(cast(TorchShim, model.shims[0]), sizes | {"typed": settings.types == "tags"}, Y)


def _forward(model: Model, batch: Batch, is_train: bool) -> tuple[Detection, Callable]:
    encoder, head = cast(EncoderShim, model.layers[0].shims[0]), cast(TorchShim, model.shims[0])
    settings, dropout = model.attrs["settings"], model.attrs["dropout_rate"]
    questions = settings.questions(batch.labels)
    rows, offsets = lay_out(encoder, batch, questions, settings.place)
    probabilities = torch.zeros(len(questions), offsets[-1], head.cfg["n_tags"])
    probabilities[..., 0] = 1
    words = torch.zeros(offsets[-1] * (settings.types == "none"), model.get_dim("nO"))
    words = words.to(head.device)

    def tag(groups: Sequence[tuple[list[int], Tensor, Pieces]]) -> tuple[Tensor, list[TagRow]]:
        """Note what the rows say of their core words. RETURNS: Each piece's logits, in order."""
        ordered = [rows[i] for group, _, _ in groups for i in group]
        states = torch.cat([states[pieces.mask > 0].float() for _, states, pieces in groups])
        texts = [text for row in ordered for text in row.texts]
        lengths = [len(row.texts) for row in ordered]
        with head.running(is_train=is_train, dropout=dropout) as network:
            logits = network(states, texts, lengths)
        owners = torch.cat([pieces.words[pieces.mask > 0] for _, _, pieces in groups])
        firsts = ((owners >= 0) & (owners != owners.roll(1))).nonzero()[:, 0]
        asked = torch.from_numpy(numpy.repeat([row.question for row in ordered], lengths))
        sure = logits.detach()[firsts].softmax(-1).cpu()
        probabilities[asked[firsts.cpu()], owners[firsts].cpu()] = sure
        if len(words):
            words.index_copy_(0, owners[firsts], states[firsts])
        return logits, ordered

    loss = None
    with encoder.running(is_train=is_train, dropout=dropout):
        read = encoder.read(
            [row.pieces for row in rows],
            hide=is_train and dropout > 0,
            second_texts=[row.second_text for row in rows],
        )
        if is_train and rows:
            groups, states, pieces = zip(*read, strict=True)
            inputs, backprop_encoder = encoder.hand_over(states)
            logits, ordered = tag(list(zip(groups, inputs, pieces, strict=True)))
            right = numpy.concatenate([right_tags(row, head.cfg["n_tags"]) for row in ordered])
            loss = choice_loss(logits, torch.from_numpy(right).to(logits.device)) / len(right)
        elif rows:
            for group in read:
                tag([group])

    shared = words.detach().requires_grad_(is_train)

    def backprop(weight: float) -> list[Doc]:
        if loss is not None:
            borrowed = 0 if shared.grad is None else (words * shared.grad).sum()
            head.backward(weight * loss + borrowed, loss.new_ones(()))
            backprop_encoder()
        return []

    bounds = [slice(*pair) for pair in pairwise(offsets)]
    candidates = [read_tags(probabilities[:, part].numpy()) for part in bounds]
    by_doc = [shared[part] for part in bounds]
    return Detection(candidates, by_doc, 0.0 if loss is None else loss.item()), backprop
