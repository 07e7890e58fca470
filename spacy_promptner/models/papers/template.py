"""The template network over Docs: windows through the encoder and the heads, candidates out."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, Literal

import numpy
import torch
from numpy.typing import NDArray
from spacy.util import registry
from thinc.api import Model
from torch import Tensor

from ...core.decoding import Candidates
from ...core.entities import Entity
from ...nn.layers import CheapAttention
from ...nn.papers.filling import Filling, boundary_loss, fill, filling_loss
from ...nn.papers.template import Activation, Slots, Template
from ...preprocess.batch import Batch
from ...preprocess.sequences import Pieces
from ...weights.block import Block
from ...weights.encoder import Encoder
from ..interface import Lesson, Scores, Stage, Task, check_least
from ..model import SpanModel
from .template_inputs import UNTAUGHT, collate, cut_text, encoder_of
from .template_setup import initialize
from .template_slots import Decoding, are_used_up, read_slots
from .template_windows import halve

_MIN_CROWD = 4


@registry.architectures("spacy-promptner.Template.v1")
def build_template_v1(
    encoder: Encoder | Model,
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
    settings: dict[str, Any] = {"prompts": prompts, "template": template, "hard_words": hard_words}
    settings |= {"one_way_mask": one_way_mask, "context": context, "max_words": max_words}
    settings |= {"filling": filling, "decoding": decoding, "reread": reread}
    sizes: dict[str, Any] = {"width": width, "lstm_layers": lstm_layers, "layers": layers}
    sizes |= {"hidden_width": hidden_width, "activation": activation, "pointing": pointing}
    sizes["word_norm"] = word_norm
    head = Block(Template, rate_scale=rate_scale)
    return SpanModel(Prompts("promptner-template", "model", encoder, head, sizes=sizes, **settings))


class Prompts(Stage):
    def initialize(self, task: Task) -> int:
        return initialize(self, task)

    def launch(self, batch: Batch) -> Callable[[], list[Scores]]:
        found = _predict(self, batch)
        return lambda: [Scores(found)]

    def learn(self, batch: Batch) -> Lesson:
        sequences, gold, known = _with_gold(self, batch)
        if not sequences:
            return Lesson()
        with self.encoder.running(batch.dropout), CheapAttention():
            read = list(encoder_of(self).read(sequences))
        with self.head.running(batch.dropout) as network:
            mask, filled = self.head.tensor(numpy.array(known)), []
            in_bfloat16, filling = self.encoder.dtype == torch.bfloat16, self.settings.filling
            for group, states, pieces in read:
                slots, wanted = network(states, pieces.words, in_bfloat16), [gold[i] for i in group]
                targets = fill(slots, wanted, filling, mask[group], self.head.attrs["multilabel"])
                filled.append((slots, targets))
            if network.locates_only:
                return Lesson(boundary_loss(filled))
            return Lesson(filling_loss(filled, mask[list(chain(*(each[0] for each in read)))]))

    def count_answers(self, batch: Batch, dropout: float = 0.0) -> list[tuple[int, int]]:
        """For each window with several gold spans, count those and what its prompts name."""
        sequences, gold, _ = _with_gold(self, batch)
        sizes = (len(entities[:, :2].unique(dim=0)) for entities in gold)
        crowded = [(x, size) for x, size in zip(sequences, sizes, strict=True) if size > 1]
        return [
            (crowded[i][1], len(numpy.unique(candidates.spans, axis=0)))
            for group, slots in _run(self, [sequence for sequence, _ in crowded], dropout or None)
            for i, candidates in zip(group, read_slots(slots, "paper"), strict=True)
        ]


def _with_gold(stage: Stage, batch: Batch) -> tuple[list[Pieces], list[Tensor], list[NDArray]]:
    """Give each training window's pieces, its gold, and the labels that it is annotated for."""
    batch, sequences, gold, known = batch.learnable(discontinuous=False), [], [], []
    for owner, (words, entities) in enumerate(zip(batch.words.each_doc(), batch.gold, strict=True)):
        if entities is None:
            continue
        text = cut_text(stage, words)
        windows, untaught = collate(stage, text, entities)
        if untaught:
            warnings.warn(f"Some gold spans {UNTAUGHT.format(samples='')}", stacklevel=1)
        for window, inside in windows:
            sequences.append(text.sequence(stage, window))
            gold.append(_as_tensor(inside, window.start, batch.labels))
            known.append(batch.known_labels(owner, window.start, window.end))
    return sequences, gold, known


def _as_tensor(entities: list[Entity], offset: int, labels: Sequence[str]) -> Tensor:
    rows = [(x.start - offset, x.end - 1 - offset, 1 + labels.index(x.label)) for x in entities]
    return torch.tensor(rows, dtype=torch.long).view(-1, 3)


def _predict(stage: Stage, batch: Batch) -> Candidates:
    """Read every window, and then the halves of each that has used up its prompts."""
    attrs, texts = stage.head.attrs, [cut_text(stage, x) for x in batch.words.each_doc()]
    nothing = Candidates(
        numpy.zeros((0, 2), "int64"),
        numpy.zeros((0, len(batch.labels)), "float32"),
        numpy.zeros(0, "float32"),
    )
    found = [nothing]
    places = [(i, window) for i, text in enumerate(texts) for window in text.windows]
    halved = False
    # Halves lack context, so at first only a window as busy as the busiest in training is split.
    crowd = max(min(stage.head.cfg["prompts"], attrs["prompts_needed"]) // 2, _MIN_CROWD)
    while places:
        halves = []
        sequences = [texts[i].sequence(stage, window) for i, window in places]
        for place, (spans, scores, ranks, *_), used_up in _read(stage, sequences, crowd):
            i, window = places[place]
            if used_up and stage.settings.reread:
                halves += [(i, half) for half in halve(window)]
            spans = spans + window.start
            kept = (window.core_start <= spans[:, 0]) & (spans[:, 0] < window.core_end)
            if halved and window.core_end < window.end and not texts[i].stops_at(window.end):
                kept &= spans[:, 1] < window.end  # it may go on, and a larger window has seen it
            found.append(Candidates(spans, scores, ranks).take(kept, batch.words.bounds[i]))
        places, halved, crowd = halves, True, _MIN_CROWD
    joined = Candidates.join(found)
    return joined if stage.settings.decoding == "paper" else joined._replace(ranks=None)


def _read(
    stage: Stage, sequences: list[Pieces], crowd: int
) -> Iterator[tuple[int, Candidates, bool]]:
    """Yield each sequence's index, its candidates, and whether it has used up its prompts."""
    for group, slots in _run(stage, sequences):
        candidates = read_slots(slots, stage.settings.decoding)
        yield from zip(group, candidates, are_used_up(slots, crowd), strict=True)


def _run(
    stage: Stage, sequences: list[Pieces], dropout: float | None = None
) -> Iterator[tuple[list[int], Slots]]:
    """Yield groups of sequences, by their indices, with what their prompts predict."""
    with stage.encoder.running(dropout), torch.no_grad():
        for group, states, pieces in encoder_of(stage).read(sequences):
            with stage.head.running(dropout) as network, torch.no_grad():
                slots = network(states, pieces.words)
            yield group, slots
