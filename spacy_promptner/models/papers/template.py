"""The template network over Docs: windows through the encoder and the heads, candidates out."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal, cast

import numpy
import torch
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model
from thinc.types import Floats2d
from torch import Tensor

from ...core.decoding import Candidates
from ...core.entities import Entity
from ...nn.papers.filling import Filling, boundary_loss, fill, filling_loss
from ...nn.papers.template import Activation, Template
from ..interface import Batch, Output, SpanModel
from ..shim import TorchShim
from .prompted import Passage
from .template_inputs import UNTAUGHT, cut_text, encoder_of, lessons_in
from .template_setup import initialize
from .template_slots import Decoding, are_used_up, read_slots
from .template_windows import halve

_MIN_CROWD = 4


@dataclass(frozen=True)
class _Settings:
    """thinc does not save an object like this with the weights, so the config stays in charge."""

    prompts: int | None
    template: str
    hard_words: str
    one_way_mask: bool
    context: int
    max_words: int | None
    filling: Filling
    decoding: Decoding
    reread: bool


@registry.architectures("spacy-promptner.Template.v1")
def build_template_v1(
    encoder: Model[list[Doc], list[Floats2d]],
    prompts: int | None = 50,
    template: Literal["default", "soft", "hard"] = "default",
    hard_words: str = "is",
    one_way_mask: bool = True,
    context: int = 0,
    max_words: int | None = None,
    width: int | None = None,
    lstm_layers: int = 3,
    layers: int = 3,
    hidden_width: int = 1024,
    activation: Activation = "tanh",
    pointing: bool = False,
    filling: Filling = "one-to-many",
    decoding: Decoding = "paper",
    reread: bool = True,
    rate_scale: float = 10.0,
) -> SpanModel:
    """Build PromptNER as published. docs/reference.md explains each setting."""
    for name, value, least in [
        ("prompts", prompts, 1),
        ("max_words", max_words, 1),
        ("context", context, 0),
        ("lstm_layers", lstm_layers, 0),
        ("layers", layers, 0),
    ]:
        if value is not None and value < least:
            raise ValueError(f"The model has {name} = {value}. Set at least {least}.")
    settings = _Settings(
        prompts, template, hard_words, one_way_mask, context, max_words, filling, decoding, reread
    )
    sizes = {
        "width": width,
        "lstm_layers": lstm_layers,
        "layers": layers,
        "hidden_width": hidden_width,
        "activation": activation,
        "pointing": pointing,
    }
    return Model(
        "promptner-template",
        _forward,
        init=initialize,
        layers=[encoder],
        dims={"nO": None},
        attrs={"dropout_rate": 0.0, "multilabel": False, "sizes": sizes, "settings": settings},
        shims=[TorchShim(Template, rate_scale=rate_scale)],
    )


def _forward(model: Model, batch: Batch, is_train: bool) -> tuple[Output, Callable]:
    if not is_train:
        return Output(_predict(model, batch.docs)), lambda weight: []

    passages, gold, owners = [], [], []
    for owner, (doc, entities) in enumerate(zip(batch.docs, batch.gold, strict=True)):
        if entities is None:
            continue
        text = cut_text(model, doc)
        lessons, untaught = lessons_in(model, text, entities)
        if untaught:
            warnings.warn(f"Some gold spans {UNTAUGHT.format(samples='')}", stacklevel=1)
        for window, inside in lessons:
            passages.append(text.passage(window, model.attrs["settings"].context))
            gold.append(_as_tensor(inside, window.start, batch.labels))
            owners.append(owner)
    if not passages:
        return Output(), lambda weight: []

    encoder, heads = encoder_of(model), cast(TorchShim, model.shims[0])
    dropout = model.attrs["dropout_rate"]
    with encoder.shim.running(is_train=True, dropout=dropout):
        groups, states, words = zip(*encoder.read(passages, hide=dropout > 0), strict=True)
    inputs, backprop_encoder = encoder.shim.hand_over(states)
    with heads.running(is_train=True, dropout=dropout) as network:
        gaps = torch.from_numpy(batch.each_unannotated()[owners]).to(heads.device)
        filled, multilabel = [], model.attrs["multilabel"]
        for group, slots in zip(groups, map(network, inputs, words), strict=True):
            wanted, filling = [gold[i] for i in group], model.attrs["settings"].filling
            filled.append((slots, fill(slots, wanted, filling, gaps[group], multilabel)))
        if network.locates_only:
            loss = boundary_loss(filled)
        else:
            loss = filling_loss(filled, gaps[list(chain(*groups))])

    def backprop(weight: float) -> list[Doc]:
        heads.backward(loss, loss.new_tensor(weight))
        backprop_encoder()
        return []

    return Output(loss=loss.item()), backprop


def _as_tensor(entities: list[Entity], offset: int, labels: Sequence[str]) -> Tensor:
    rows = [(s - offset, e - 1 - offset, 1 + labels.index(label)) for s, e, label in entities]
    return torch.tensor(rows, dtype=torch.long).view(-1, 3)


def _predict(model: Model, docs: list[Doc]) -> list[Candidates]:
    """Read every window, and then the halves of each that has used up its prompts."""
    attrs, texts = model.attrs, [cut_text(model, doc) for doc in docs]
    nothing = Candidates(
        numpy.zeros((0, 2), "int64"),
        numpy.zeros((0, model.get_dim("nO")), "float32"),
        numpy.zeros(0, "float32"),
    )
    found = [[nothing] for _ in docs]
    places = [(i, window) for i, text in enumerate(texts) for window in text.windows]
    halved = False
    # Halves lack context, so at first only a window as busy as the busiest in training is split.
    crowd = max(min(model.shims[0].cfg["prompts"], attrs["prompts_needed"]) // 2, _MIN_CROWD)
    while places:
        halves = []
        passages = [texts[i].passage(window, attrs["settings"].context) for i, window in places]
        for place, (spans, scores, ranks), used_up in _read(model, passages, crowd):
            i, window = places[place]
            if used_up and attrs["settings"].reread:
                halves += [(i, half) for half in halve(window)]
            spans = spans + window.start
            kept = (window.core_start <= spans[:, 0]) & (spans[:, 0] < window.core_end)
            if halved and window.core_end < window.end and not texts[i].stops_at(window.end):
                kept &= spans[:, 1] < window.end  # it may go on, and a larger window has seen it
            found[i].append(Candidates(spans[kept], scores[kept], cast(Any, ranks)[kept]))
        places, halved, crowd = halves, True, _MIN_CROWD
    joined = [Candidates(*map(numpy.concatenate, zip(*parts, strict=True))) for parts in found]
    return (
        joined
        if attrs["settings"].decoding == "paper"
        else [c._replace(ranks=None) for c in joined]
    )


def _read(
    model: Model, passages: list[Passage], crowd: int
) -> Iterator[tuple[int, Candidates, bool]]:
    """Yield each passage's index, its candidates, and whether it has used up its prompts."""
    encoder, heads = encoder_of(model), cast(TorchShim, model.shims[0])
    with encoder.shim.running(is_train=False, dropout=0.0):
        for group, states, words in encoder.read(passages):
            with heads.running(is_train=False, dropout=0.0) as network:
                slots = network(states.float(), words)
            candidates = read_slots(slots, model.attrs["settings"].decoding)
            yield from zip(group, candidates, are_used_up(slots, crowd), strict=True)
