"""The anchored network over Docs: word states in, windows through torch, candidates out."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, cast

import numpy
import torch
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model, torch2xp
from thinc.types import Floats2d
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..decoding import Candidates
from ..entities import Entity
from ..nn.inputs import Gold, Words
from ..nn.promptner.anchored import Anchored
from ..words import get_words, sentence_starts
from .interface import Batch, Output, SpanModel, Task
from .windows import Window, batch_by_size, span_windows
from .wrapper import TorchShim

_WINDOW_WORDS = 256
_BATCH_WORDS = 2048


@registry.architectures("spacy-promptner.Anchored.v1")
def build_anchored_v1(
    encoder: Model[list[Doc], list[Floats2d]],
    width: int = 128,
    layers: int = 1,
    lstm: bool = True,
    rate_scale: float = 5.0,
) -> SpanModel:
    """Build the default `promptner` model.

    width, layers: The size of the prompts and of their two interaction stacks.
    lstm: Run a BiLSTM over each sentence first.
    rate_scale: The learning rate of these layers, as a multiple of the encoder's.
    """
    if width < 4 or width % 4:
        raise ValueError(f"The model's width is {width}. Set a multiple of 4, such as 128.")
    sizes = {"width": width, "layers": layers, "lstm": lstm}
    return Model(
        "promptner-anchored",
        _forward,
        init=_initialize,
        layers=[encoder],
        dims={"nO": None},
        attrs={"dropout_rate": 0.0, "sizes": sizes, "reach": _WINDOW_WORDS},
        shims=[TorchShim(Anchored, rate_scale=rate_scale)],
    )


def _initialize(model: Model, X: Any = None, Y: Task | None = None) -> None:
    assert Y is not None
    encoder = model.layers[0].initialize()
    model.set_dim("nO", Y.n_labels, force=True)
    model.attrs["reach"] = max(_WINDOW_WORDS, 2 * Y.longest_entity)
    sizes = {
        "input_width": encoder.get_dim("nO"),
        "n_labels": Y.n_labels,
        "multilabel": Y.multilabel,
        **model.attrs["sizes"],
    }
    cast(TorchShim, model.shims[0]).build(sizes)


class _Text(NamedTuple):
    """Word states (words, width), the words that open sentences, and any gold entities."""

    states: Tensor
    starts: list[int]
    entities: list[Entity]


def _forward(model: Model, batch: Batch, is_train: bool) -> tuple[Output, Callable]:
    shim = cast(TorchShim, model.shims[0])
    arrays, backprop_encoder = model.layers[0](batch.docs, is_train)
    inputs = [shim.tensor(array).requires_grad_(is_train) for array in arrays]
    texts = []
    for i, (doc, states) in enumerate(zip(batch.docs, inputs, strict=True)):
        gold = batch.gold[i] if is_train else []
        if gold is not None:
            words = get_words(doc)
            if len(words) < len(doc):
                states = states[[word.i for word in words]]
            texts.append(_Text(states, sentence_starts(words), gold))

    with shim.running(is_train=is_train, dropout=model.attrs["dropout_rate"]) as network:
        if not is_train:
            return Output(_predict(network, texts, model)), lambda weight: []
        loss = _loss(network, texts, list(batch.labels), model.attrs["reach"])

    def backprop(weight: float) -> list[Doc]:
        if loss is not None:
            shim.backward(loss, loss.new_tensor(weight))
        # A listener's source learns nothing unless this is called, so call it with zeros too.
        gradients = [torch.zeros_like(x) if x.grad is None else x.grad for x in inputs]
        return backprop_encoder([torch2xp(gradient, ops=model.ops) for gradient in gradients])

    return Output(loss=0.0 if loss is None else loss.item()), backprop


def _predict(network: Anchored, texts: list[_Text], model: Model) -> list[Candidates]:
    spans = [[numpy.zeros((0, 2), "int64")] for _ in texts]
    scores = [[numpy.zeros((0, model.get_dim("nO")), "float32")] for _ in texts]
    for places, words in _batches(texts, model.attrs["reach"]):
        found, scored, mask = (part.cpu().numpy() for part in network.predict(words))
        for row, (text, window) in enumerate(places):
            spans[text].append(found[row, mask[row]] + [window.start, window.start + 1])
            scores[text].append(scored[row, mask[row]])
    return [
        Candidates(numpy.concatenate(found), numpy.concatenate(scored))
        for found, scored in zip(spans, scores, strict=True)
    ]


def _loss(network: Anchored, texts: list[_Text], labels: list[str], reach: int) -> Tensor | None:
    """Read the texts as one document, so that even lone sentences teach where spans stop."""
    starts: list[int] = []
    entities: list[Entity] = []
    n_words = 0
    for text in texts:
        starts += [n_words + start for start in text.starts]
        entities += [Entity(n_words + e.start, n_words + e.end, e.label) for e in text.entities]
        n_words += len(text.states)
    if not n_words:
        return None
    longest = max((entity.end - entity.start for entity in entities), default=0)
    joined = _Text(torch.cat([text.states for text in texts]), starts, entities)
    losses = [
        network.loss(words, _gold(joined, [window for _, window in places], labels))
        for places, words in _batches([joined], max(reach, longest))
    ]
    return torch.stack(losses).sum() / max(len(entities), 1)


def _batches(texts: list[_Text], reach: int) -> Iterator[tuple[list[tuple[int, Window]], Words]]:
    """Yield padded windows, and for each the index of its text and its place there."""
    places = [
        (i, window)
        for i, text in enumerate(texts)
        for window in span_windows(len(text.states), text.starts, _WINDOW_WORDS, reach)
    ]
    sizes = [window.end - window.start for _, window in places]
    for group in batch_by_size(sizes, _BATCH_WORDS, waste=_WINDOW_WORDS):
        chosen = [places[i] for i in group]
        states = pad_sequence([texts[i].states[w.start : w.end] for i, w in chosen], True)
        sentences = numpy.full(states.shape[:2], -1, "int64")
        for row, (i, w) in enumerate(chosen):
            numbers = [bisect_right(texts[i].starts, word) for word in range(w.start, w.end)]
            sentences[row, : len(numbers)] = numbers
        owned = torch.tensor([w.core_end - w.start for _, w in chosen], device=states.device)
        yield chosen, Words(states, torch.from_numpy(sentences).to(states.device), owned)


def _gold(text: _Text, windows: list[Window], labels: list[str]) -> Gold:
    owned = [[e for e in text.entities if w.core_start <= e.start < w.core_end] for w in windows]
    shape = (len(windows), max(1, *map(len, owned)))
    spans = numpy.zeros((*shape, 2), "int64")
    marks = numpy.zeros((*shape, len(labels)), "bool")
    for row, (window, entities) in enumerate(zip(windows, owned, strict=True)):
        slots: dict[tuple[int, int], int] = {}
        for start, end, label in entities:
            slot = slots.setdefault((start, end), len(slots))
            spans[row, slot] = start - window.start, end - 1 - window.start
            marks[row, slot, labels.index(label)] = True
    return Gold(*(torch.from_numpy(array).to(text.states.device) for array in (spans, marks)))
