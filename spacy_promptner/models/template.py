"""The template network over Docs: windows through the encoder and the heads, candidates out."""

import warnings
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from math import ceil
from typing import Any, Literal, NamedTuple, cast

import numpy
import torch
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model
from thinc.types import Floats2d
from torch import Tensor

from ..decoding import Candidates
from ..entities import Entity, locates_only
from ..nn.promptner.filling import Filling, boundary_loss, fill, filling_loss
from ..nn.promptner.template import Activation, Template
from ..words import get_words, sentence_starts
from .encoders.own import EncoderShim, Piece, own_encoder
from .encoders.prompted import Passage, PromptedEncoder
from .inheritance import build_head, start_encoder
from .interface import Batch, Output, SpanModel, Task
from .template_slots import Decoding, are_used_up, read_slots
from .template_windows import halve, sentence_windows, with_gold
from .windows import Window
from .wrapper import TorchShim

_MIN_PROMPTS = 8
_MAX_PROMPTS = 50
_MIN_CROWD = 4
_UNTAUGHT = (
    "fit in no window of the template prompts and are not learned{samples}. They cross a sentence "
    "boundary, or lie in a sentence that is too long or has more entities than prompts. Set the "
    "Docs' sentences and the corpus's gold_preproc = true; raise prompts, max_words or the "
    "encoder's window; or use the default preset."
)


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
        init=_initialize,
        layers=[encoder],
        dims={"nO": None},
        attrs={"dropout_rate": 0.0, "sizes": sizes, "settings": settings},
        shims=[TorchShim(Template, rate_scale=rate_scale)],
    )


def _initialize(model: Model, X: Any = None, Y: Task | None = None) -> None:
    assert Y is not None
    attrs, encoder = model.attrs, model.layers[0]
    shim = own_encoder(
        encoder,
        "Template prompts pass through the encoder with the text",
        "use the listener preset, whose prompts are anchored",
    )
    input_width = start_encoder(encoder, Y)
    width = attrs["sizes"]["width"] or input_width
    if width < 8 or width % 8:
        raise ValueError(f"The model's width is {width}. Set a multiple of 8, such as 256.")

    if Y.inherits:
        attrs.update({name: max(value, attrs[name]) for name, value in _measure(Y).items()})
        n_prompts = model.shims[0].cfg["prompts"]
    else:
        attrs.update(_measure(Y))
        n_prompts = attrs["settings"].prompts or attrs["prompts_needed"]
        attrs["front"] = _add_prompts(shim, n_prompts, attrs)
    _encoder(model).check(n_prompts)
    model.set_dim("nO", len(Y.labels), force=True)
    sizes = {
        **attrs["sizes"],
        "width": width,
        "input_width": input_width,
        "n_labels": len(Y.labels),
        "prompts": n_prompts,
        "prompt_length": len(attrs["front"]) // n_prompts,
        "locates_only": locates_only(Y.labels),
    }
    build_head(cast(TorchShim, model.shims[0]), sizes, Y)
    _report_problems(model, Y)


def _measure(task: Task) -> dict[str, int]:
    """Find what the training sentences are like, since prompts learn to serve just those."""
    max_words = 0
    counts: list[int] = []
    overhangs = []
    for doc, entities in task.gold():
        words = get_words(doc)
        bounds = [*sentence_starts(words), len(words)]
        max_words = max([max_words, *(end - start for start, end in pairwise(bounds))])
        ends = [bounds[bisect_right(bounds, entity.start)] for entity in entities]
        counts += Counter(ends).values()
        overhangs += [e.end - end for e, end in zip(entities, ends, strict=True) if e.end > end]
    # Reading past every sentence is dear, so it is done only where entities often run on.
    reach = max(overhangs) if len(overhangs) > 0.01 * sum(counts) else 0
    # The busiest sentence must fit, and nearly all should have two prompts for each entity.
    needed = max(max(counts) / 0.9, 2 * numpy.quantile(counts, 0.99)) if counts else _MAX_PROMPTS
    return {
        "words_seen": max_words + reach,
        "reach": reach,
        "prompts_needed": min(max(ceil(needed), _MIN_PROMPTS), _MAX_PROMPTS),
    }


def _add_prompts(shim: EncoderShim, n_prompts: int, attrs: dict[str, Any]) -> list[int]:
    """Give the encoder a vector for each slot. RETURNS: The ids of all the prompts' tokens."""
    soft = attrs["settings"].template == "soft"
    ids = shim.add_vectors(2 * n_prompts + soft)
    middle = [ids.pop()] if soft else []
    if attrs["settings"].template == "hard":
        if not attrs["settings"].hard_words.split():
            raise ValueError('A hard template needs words. Set hard_words, such as "is".')
        middle = list(chain(*shim.splitter(attrs["settings"].hard_words.split())))
    return [piece for i in range(n_prompts) for piece in (ids[2 * i], *middle, ids[2 * i + 1])]


def _report_problems(model: Model, task: Task) -> None:
    n_entities, untaught, n_docs, n_sentences = 0, [], 0, 0
    for doc, entities in task.gold():
        n_entities += len(entities)
        words, text = get_words(doc), _text(model, doc)
        n_docs, n_sentences = n_docs + bool(words), n_sentences + len(text.bounds) - 1
        for start, end, _ in _lessons(model, text, entities)[1]:
            untaught.append(doc[words[start].i : words[end - 1].i + 1].text[:60])
    if untaught:
        problem = _UNTAUGHT.format(samples=f", such as {untaught[:3]}")
        warnings.warn(f"{len(untaught)} of {n_entities} gold spans {problem}", stacklevel=1)
    if model.attrs["settings"].context and n_sentences < 1.1 * n_docs:
        warnings.warn(
            "The model reads context from a sentence's neighbours, but nearly every training Doc "
            "is one sentence. Train on whole documents, or set context = 0.",
            stacklevel=1,
        )


class _Text(NamedTuple):
    """Each word's pieces; the words that open sentences, and then the end; the first windows."""

    pieces: list[list[Piece]]
    bounds: list[int]
    windows: list[Window]

    def stops_at(self, end: int) -> bool:
        return self.bounds[bisect_right(self.bounds, end) - 1] == end

    def passage(self, window: Window, context: int) -> Passage:
        before, after = window.start, window.end
        if context:
            before = self.bounds[max(bisect_right(self.bounds, before) - 1 - context, 0)]
            last = bisect_right(self.bounds, after - 1) + context
            after = self.bounds[min(last, len(self.bounds) - 1)]
        # No encoder has room for more context, and a sentence may be of any length.
        before, after = max(before, window.start - 512), min(after, window.end + 512)
        return Passage(
            self.pieces[window.start : window.end],
            list(chain(*self.pieces[before : window.start])),
            list(chain(*self.pieces[window.end : after])),
        )


def _encoder(model: Model) -> PromptedEncoder:
    shim = cast(EncoderShim, model.layers[0].shims[0])
    return PromptedEncoder(shim, list(model.attrs["front"]), model.attrs["settings"].one_way_mask)


def _text(model: Model, doc: Doc) -> _Text:
    encoder, words = _encoder(model), get_words(doc)
    pieces = encoder.shim.split([word.text for word in words])
    starts = sentence_starts(words)
    windows = sentence_windows(
        [len(word) for word in pieces],
        starts,
        limit=encoder.room,
        max_words=model.attrs["settings"].max_words or model.attrs["words_seen"] or encoder.room,
        reach=model.attrs["reach"],
    )
    return _Text(pieces, [*starts, len(words)], windows)


def _lessons(
    model: Model, text: _Text, entities: list[Entity]
) -> tuple[list[tuple[Window, list[Entity]]], list[Entity]]:
    """RETURNS: The training windows with their gold, and the gold that is in none."""
    lessons = list(with_gold(text.windows, entities, model.shims[0].cfg["prompts"]))
    return lessons, sorted(set(entities).difference(*(gold for _, gold in lessons)))


def _forward(model: Model, batch: Batch, is_train: bool) -> tuple[Output, Callable]:
    if not is_train:
        return Output(_predict(model, batch.docs)), lambda weight: []

    passages, gold, owners = [], [], []
    for owner, (doc, entities) in enumerate(zip(batch.docs, batch.gold, strict=True)):
        if entities is None:
            continue
        text = _text(model, doc)
        lessons, untaught = _lessons(model, text, entities)
        if untaught:
            warnings.warn(f"Some gold spans {_UNTAUGHT.format(samples='')}", stacklevel=1)
        for window, inside in lessons:
            passages.append(text.passage(window, model.attrs["settings"].context))
            gold.append(_as_tensor(inside, window.start, batch.labels))
            owners.append(owner)
    if not passages:
        return Output(), lambda weight: []

    encoder, heads = _encoder(model), cast(TorchShim, model.shims[0])
    dropout = model.attrs["dropout_rate"]
    with encoder.shim.running(is_train=True, dropout=dropout):
        groups, states, words = zip(*encoder.read(passages, hide=dropout > 0), strict=True)
    inputs, backprop_encoder = encoder.shim.hand_over(states)
    with heads.running(is_train=True, dropout=dropout) as network:
        gaps = torch.from_numpy(batch.each_unannotated()[owners]).to(heads.device)
        filled = []
        for group, slots in zip(groups, map(network, inputs, words), strict=True):
            wanted, filling = [gold[i] for i in group], model.attrs["settings"].filling
            filled.append((slots, fill(slots, wanted, filling, gaps[group])))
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
    attrs, texts = model.attrs, [_text(model, doc) for doc in docs]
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
    encoder, heads = _encoder(model), cast(TorchShim, model.shims[0])
    with encoder.shim.running(is_train=False, dropout=0.0):
        for group, states, words in encoder.read(passages):
            with heads.running(is_train=False, dropout=0.0) as network:
                slots = network(states.float(), words)
            candidates = read_slots(slots, model.attrs["settings"].decoding)
            yield from zip(group, candidates, are_used_up(slots, crowd), strict=True)
