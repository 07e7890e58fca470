"""The three classifiers. They differ in how a mention becomes a vector, and share the rest."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, cast

import numpy
import torch
from spacy.tokens import Doc
from spacy.util import minibatch, registry
from thinc.api import Model
from thinc.types import Floats2d
from torch import Tensor

from ..nn.classifier import Classifier, Loss, pool, pooled_width
from ..nn.spans import pick, span_mean
from ..preprocess.mentions import MentionRow, asked, in_context, marked, split_question
from .encoders.states import word_states
from .encoders.transformer import EncoderShim, own_encoder
from .interface import Task
from .loop import join
from .shim import TorchShim
from .stages import ClassifierModel, Mentions, Typing
from .warm_start import build_head, start_encoder

_POOLED = "use the pooled classifier"
_ROWS_AT_ONCE = 2000

Summary = Callable[[Tensor, Tensor], Tensor]
"""From (rows, pieces, width) states and the (rows, 2) `MentionRow.read`, a vector for each row."""

Described = tuple[Tensor | None, Callable[[], Any]]
"""The (mentions, width) vectors, if there is a mention, and what takes their gradient back."""


@dataclass(frozen=True)
class _Settings:
    """thinc does not save an object like this with the weights, so the config stays in charge."""

    describe: Callable[[Model, Mentions, bool], Described]
    width: int = 0
    near_misses: float = 0.0
    reads_detector: bool = False
    context: int = 0
    question: str = ""
    loss: Loss = "cross-entropy"


@registry.architectures("spacy-promptner.PooledClassifier.v1")
def build_pooled_classifier_v1(
    encoder: Model[list[Doc], list[Floats2d]] | None = None,
    width: int = 256,
    near_misses: float = 3.0,
    rate_scale: float = 5.0,
) -> ClassifierModel:
    """Type a span from its words' states: the detector's, unless it has an encoder."""
    _check(width=width, near_misses=near_misses)
    settings = _Settings(_pool, width, near_misses, reads_detector=encoder is None)
    return _build("pooled", _initialize_pooled, encoder, settings, rate_scale)


@registry.architectures("spacy-promptner.MarkerClassifier.v1")
def build_marker_classifier_v1(
    encoder: Model[list[Doc], list[Floats2d]],
    width: int = 256,
    context: int = 16,
    near_misses: float = 1.0,
    rate_scale: float = 5.0,
) -> ClassifierModel:
    """Type a span by reading its sentence again, with a marker on each side of it."""
    _check(width=width, context=context, near_misses=near_misses)
    settings = _Settings(_mark, width, near_misses, context=context)
    return _build("marker", _initialize_markers, encoder, settings, rate_scale)


@registry.architectures("spacy-promptner.QuestionClassifier.v1")
def build_question_classifier_v1(
    encoder: Model[list[Doc], list[Floats2d]],
    question: str = "What is {} ?",
    loss: Loss = "dice",
    rate_scale: float = 1.0,
) -> ClassifierModel:
    """Build the published classifier, which asks about the mention after its sentence."""
    if question.count("{}") != 1:
        raise ValueError(
            f"The classifier's question is {question!r}. Put {{}} once, where the mention goes, "
            'as in "What is {} ?".'
        )
    settings = _Settings(_ask, question=question, loss=loss)
    return _build("question", _initialize_question, encoder, settings, rate_scale)


def _check(**values: float) -> None:
    for name, value in values.items():
        least = 1 if name == "width" else 0
        if value < least:
            raise ValueError(f"The classifier has {name} = {value}. Set at least {least}.")


def _build(
    form: str, init: Callable, encoder: Model | None, settings: _Settings, rate_scale: float
) -> ClassifierModel:
    """`nI` is the width of the detector's states, and stays unset where there is no detector."""
    return Model(
        f"splitner-{form}-classifier",
        _forward,
        init=init,
        layers=[] if encoder is None else [encoder],
        dims={"nI": None},
        attrs={"dropout_rate": 0.0, "stage": "classifier", "settings": settings},
        shims=[TorchShim(Classifier, rate_scale=rate_scale)],
    )


def _initialize_pooled(model: Model, X: Any = None, Y: Any = None) -> None:
    if model.layers:
        width = start_encoder(model.layers[0], Y)
    elif model.has_dim("nI"):
        width = model.get_dim("nI")
    else:
        raise ValueError(
            "The pooled classifier reads the detector's word states, and the model has no "
            "detector. Give the classifier an encoder section, with an encoder or a listener."
        )
    _build_head(model, Y, pooled_width(width))


def _initialize_markers(model: Model, X: Any = None, Y: Any = None) -> None:
    encoder = own_encoder(model.layers[0], "Markers go through the encoder with the text", _POOLED)
    width = start_encoder(model.layers[0], Y)
    if not Y.inherits:
        model.attrs["markers"] = encoder.add_vectors(2)
    _build_head(model, Y, 3 * width)


def _initialize_question(model: Model, X: Any = None, Y: Any = None) -> None:
    encoder = own_encoder(model.layers[0], "The question goes through the encoder", _POOLED)
    width = start_encoder(model.layers[0], Y)
    split_question(encoder, model.attrs["settings"].question)
    head = _build_head(model, Y, width, width=width, activation="tanh")
    if Y.inherits:
        return
    encoder.keep_first()
    # Some encoders, such as DistilBERT, come without a pooler, and start from a fresh one.
    pooler = getattr(encoder.module.transformer, "pooler", None)
    dense = getattr(pooler, "dense", pooler)
    if isinstance(dense, torch.nn.Linear):
        head.hidden.load_state_dict(dense.state_dict())


def _build_head(model: Model, task: Task, input_width: int, **sizes: Any) -> Classifier:
    settings, shim = model.attrs["settings"], cast(TorchShim, model.shims[0])
    usual = {
        "input_width": input_width,
        "width": settings.width,
        "n_labels": len(task.labels),
        "activation": "gelu",
        "rejects": bool(settings.near_misses and model.has_dim("nI")),
        "multilabel": task.multilabel,
    }
    build_head(shim, usual | sizes, task)
    return shim.module


def _forward(model: Model, mentions: Mentions, is_train: bool) -> tuple[Typing, Callable]:
    shim, settings = cast(TorchShim, model.shims[0]), model.attrs["settings"]
    vectors, backprop_vectors = settings.describe(model, mentions, is_train)
    with shim.running(is_train=is_train, dropout=model.attrs["dropout_rate"]) as head:
        if not is_train:
            scores = numpy.zeros((0, shim.cfg["n_labels"]), "float32")
            if vectors is not None:
                scores = head.predict(vectors).cpu().numpy()
            ends = list(accumulate(map(len, mentions.spans)))
            return Typing(numpy.split(scores, ends[:-1])), lambda weight: []
        loss = None
        if vectors is not None:
            labels = torch.as_tensor(mentions.labels, device=vectors.device)
            unannotated = torch.as_tensor(mentions.unannotated, device=vectors.device)
            loss = head.loss(vectors, labels, settings.loss, unannotated)

    def backprop(weight: float) -> list[Doc]:
        if loss is not None:
            shim.backward(loss, loss.new_tensor(weight))
        backprop_vectors()
        return []

    return Typing(loss=0.0 if loss is None else loss.item()), backprop


def _nothing() -> None:
    pass


def _pool(model: Model, mentions: Mentions, is_train: bool) -> Described:
    states: Sequence[Tensor] = mentions.states
    backprop: Callable[[], Any] = _nothing
    if model.layers:
        shim = cast(TorchShim, model.shims[0])
        states, backprop = word_states(model.layers[0], mentions.docs, is_train, shim)
    firsts = accumulate(map(len, states), initial=0)
    placed = zip(mentions.spans, firsts, strict=False)
    spans = numpy.concatenate([found + first for found, first in placed]) - numpy.array([0, 1])
    if not len(spans):
        return None, backprop
    joined = join(states)
    return pool(joined, torch.as_tensor(spans, device=joined.device)), backprop


def _mark(model: Model, mentions: Mentions, is_train: bool) -> Described:
    encoder, markers = _encoder(model), list(model.attrs["markers"])
    found = in_context(encoder, mentions, model.attrs["settings"].context)
    rows = (marked(encoder, mention, markers) for mention in found)
    return _read(model, rows, _ends_and_mean, is_train)


def _ask(model: Model, mentions: Mentions, is_train: bool) -> Described:
    encoder = _encoder(model)
    question = split_question(encoder, model.attrs["settings"].question)
    found = in_context(encoder, mentions, encoder.max_pieces)
    rows = (asked(encoder, mention, question) for mention in found)
    return _read(model, rows, lambda states, bounds: states[:, 0].clone(), is_train)


def _ends_and_mean(states: Tensor, bounds: Tensor) -> Tensor:
    """New markers mean nothing at first, whereas the pieces between them already do."""
    parts = [pick(states, bounds), span_mean(states.float(), bounds[:, None])]
    return torch.cat(parts, 1).flatten(1)


def _encoder(model: Model) -> EncoderShim:
    return cast(EncoderShim, model.layers[0].shims[0])


def _read(
    model: Model, rows: Iterable[MentionRow], summarise: Summary, is_train: bool
) -> Described:
    """Encode the sequences a part at a time, since a long Doc has any number of mentions."""
    encoder, dropout = _encoder(model), model.attrs["dropout_rate"]
    with encoder.running(is_train=is_train, dropout=dropout):
        parts = [
            _encode(encoder, part, summarise, hide=is_train and dropout > 0)
            for part in minibatch(rows, _ROWS_AT_ONCE)
        ]
    if not parts:
        return None, _nothing
    (vectors,), backprop = encoder.hand_over([torch.cat(parts)])
    return vectors, backprop


def _encode(
    encoder: EncoderShim, rows: list[MentionRow], summarise: Summary, *, hide: bool
) -> Tensor:
    """Encode each distinct sequence once. RETURNS: A vector for each row."""
    keys = [tuple(row.pieces) for row in rows]
    distinct = list(dict(zip(keys, rows, strict=True)).values())
    seconds = [row.second_text for row in distinct]
    parts, done = [], []
    for group, states, _ in encoder.read(
        [r.pieces for r in distinct], hide=hide, second_texts=seconds
    ):
        bounds = torch.tensor([distinct[i].read for i in group], device=states.device)
        parts.append(summarise(states, bounds).float())
        done += group
    places = {tuple(distinct[i].pieces): place for place, i in enumerate(done)}
    order = torch.tensor([places[key] for key in keys], device=parts[0].device)
    return torch.cat(parts).index_select(0, order)
