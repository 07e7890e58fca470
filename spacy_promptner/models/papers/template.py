"""The template network over Docs: windows through the encoder and the heads, candidates out."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from types import SimpleNamespace
from typing import Any, Literal, cast

import numpy
import torch
from numpy.typing import NDArray
from spacy.util import registry
from thinc.api import Model
from torch import Tensor

from ...core.decoding import Candidates
from ...core.entities import Entity
from ...nn.attention import CheapAttention
from ...nn.papers.filling import Filling, boundary_loss, fill, filling_loss
from ...nn.papers.template import Activation, Slots, Template
from ...preprocess.batch import Batch
from ...preprocess.sequences import Pieces
from ..interface import Output, SpanModel, check_least, learn_from, make_layer, no_backprop
from ..shim import TorchShim
from .template_inputs import UNTAUGHT, collate, cut_text, encoder_of
from .template_setup import initialize
from .template_slots import Decoding, are_used_up, read_slots
from .template_windows import halve

_MIN_CROWD = 4


@registry.architectures("spacy-promptner.Template.v1")
def build_template_v1(
    encoder: Model,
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
    word_norm: bool | None = None,
) -> SpanModel:
    """Build PromptNER as published. docs/reference.md explains each setting."""
    check_least("model", 1, prompts=prompts, max_words=max_words)
    check_least("model", 0, context=context, lstm_layers=lstm_layers, layers=layers)
    settings = SimpleNamespace(prompts=prompts, template=template, hard_words=hard_words)
    settings.one_way_mask, settings.context, settings.max_words = one_way_mask, context, max_words
    settings.filling, settings.decoding, settings.reread = filling, decoding, reread
    sizes: dict[str, Any] = {"width": width, "lstm_layers": lstm_layers, "layers": layers}
    sizes |= {"hidden_width": hidden_width, "activation": activation, "pointing": pointing}
    sizes["word_norm"] = word_norm
    shim = TorchShim(Template, rate_scale=rate_scale)
    attrs = {
        "multilabel": False,
        "sizes": sizes,
        "settings": settings,
        "count_answers": count_answers,
    }
    return make_layer("promptner-template", _forward, initialize, encoder, shim, **attrs)


def _forward(model: Model, batch: Batch, is_train: bool) -> tuple[Output, Callable]:
    if not is_train:
        return Output(_predict(model, batch)), no_backprop

    sequences, gold, known = _with_gold(model, batch)
    if not sequences:
        return learn_from(model, 0.0)

    encoder, heads = encoder_of(model), cast(TorchShim, model.shims[0])
    dropout, filling = model.attrs["dropout_rate"], model.attrs["settings"].filling
    with encoder.shim.running(is_train=True, dropout=dropout), CheapAttention():
        read = list(encoder.read(sequences))
    with heads.running(is_train=True, dropout=dropout) as network:
        mask, filled = heads.tensor(numpy.array(known)), []
        in_bfloat16 = encoder.shim.dtype == torch.bfloat16
        for group, states, pieces in read:
            slots, wanted = network(states, pieces.words, in_bfloat16), [gold[i] for i in group]
            targets = fill(slots, wanted, filling, mask[group], model.attrs["multilabel"])
            filled.append((slots, targets))
        if network.locates_only:
            return learn_from(model, boundary_loss(filled))
        return learn_from(
            model, filling_loss(filled, mask[list(chain(*(each[0] for each in read)))])
        )


def _with_gold(model: Model, batch: Batch) -> tuple[list[Pieces], list[Tensor], list[NDArray]]:
    """Give each training window's pieces, its gold, and the labels that it is annotated for."""
    batch, sequences, gold, known = batch.learnable(discontinuous=False), [], [], []
    for owner, (doc, entities) in enumerate(zip(batch.docs, batch.gold, strict=True)):
        if entities is None:
            continue
        text = cut_text(model, doc)
        windows, untaught = collate(model, text, entities)
        if untaught:
            warnings.warn(f"Some gold spans {UNTAUGHT.format(samples='')}", stacklevel=1)
        for window, inside in windows:
            sequences.append(text.sequence(model, window))
            gold.append(_as_tensor(inside, window.start, batch.labels))
            known.append(batch.known_labels(owner, window.start, window.end))
    return sequences, gold, known


def count_answers(model: Model, batch: Batch, dropout: float = 0.0) -> list[tuple[int, int]]:
    """For each window with several gold spans, count those and the spans that its prompts name."""
    sequences, gold, _ = _with_gold(model, batch)
    sizes = (len(entities[:, :2].unique(dim=0)) for entities in gold)
    crowded = [(x, size) for x, size in zip(sequences, sizes, strict=True) if size > 1]
    return [
        (crowded[i][1], len(numpy.unique(candidates.spans, axis=0)))
        for group, slots in _run(model, [sequence for sequence, _ in crowded], dropout)
        for i, candidates in zip(group, read_slots(slots, "paper"), strict=True)
    ]


def _as_tensor(entities: list[Entity], offset: int, labels: Sequence[str]) -> Tensor:
    rows = [(x.start - offset, x.end - 1 - offset, 1 + labels.index(x.label)) for x in entities]
    return torch.tensor(rows, dtype=torch.long).view(-1, 3)


def _predict(model: Model, batch: Batch) -> Candidates:
    """Read every window, and then the halves of each that has used up its prompts."""
    attrs, texts = model.attrs, [cut_text(model, doc) for doc in batch.docs]
    nothing = Candidates(
        numpy.zeros((0, 2), "int64"),
        numpy.zeros((0, model.get_dim("nO")), "float32"),
        numpy.zeros(0, "float32"),
    )
    found = [nothing]
    places = [(i, window) for i, text in enumerate(texts) for window in text.windows]
    halved = False
    # Halves lack context, so at first only a window as busy as the busiest in training is split.
    crowd = max(min(model.shims[0].cfg["prompts"], attrs["prompts_needed"]) // 2, _MIN_CROWD)
    while places:
        halves = []
        sequences = [texts[i].sequence(model, window) for i, window in places]
        for place, (spans, scores, ranks, _), used_up in _read(model, sequences, crowd):
            i, window = places[place]
            if used_up and attrs["settings"].reread:
                halves += [(i, half) for half in halve(window)]
            spans = spans + window.start
            kept = (window.core_start <= spans[:, 0]) & (spans[:, 0] < window.core_end)
            if halved and window.core_end < window.end and not texts[i].stops_at(window.end):
                kept &= spans[:, 1] < window.end  # it may go on, and a larger window has seen it
            found.append(Candidates(spans, scores, ranks).take(kept, batch.words.bounds[i]))
        places, halved, crowd = halves, True, _MIN_CROWD
    joined = Candidates.join(found)
    return joined if attrs["settings"].decoding == "paper" else joined._replace(ranks=None)


def _read(
    model: Model, sequences: list[Pieces], crowd: int
) -> Iterator[tuple[int, Candidates, bool]]:
    """Yield each sequence's index, its candidates, and whether it has used up its prompts."""
    for group, slots in _run(model, sequences):
        candidates = read_slots(slots, model.attrs["settings"].decoding)
        yield from zip(group, candidates, are_used_up(slots, crowd), strict=True)


def _run(
    model: Model, sequences: list[Pieces], dropout: float = 0.0
) -> Iterator[tuple[list[int], Slots]]:
    """Yield groups of sequences, by their indices, with what their prompts predict."""
    encoder, heads = encoder_of(model), cast(TorchShim, model.shims[0])
    mode: dict[str, Any] = {"is_train": bool(dropout), "dropout": dropout}
    with encoder.shim.running(**mode), torch.no_grad():
        for group, states, pieces in encoder.read(sequences):
            with heads.running(**mode) as network, torch.no_grad():
                slots = network(states, pieces.words)
            yield group, slots
