"""The classifier that reads a sequence for each mention, with a marker on each side of it."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from spacy.util import minibatch, registry
from thinc.api import Model
from torch import Tensor

from ..nn.spans import pick, span_mean
from ..preprocess.mentions import MentionInContext, in_context
from ..preprocess.sequences import Collator, Pieces, join, nearest, special
from .classifier import build_classifier, start_classifier, type_vectors
from .encoders.transformer import own_encoder
from .interface import ClassifierModel, Mentions, Task, check_least, no_backprop
from .loop import MENTIONS_AT_ONCE
from .warm_start import start_encoder

USE_POOLED = "use the pooled classifier"


@registry.architectures("spacy-promptner.MarkerClassifier.v1")
def build_marker_classifier_v1(
    encoder: Model,
    width: int = 256,
    context: int = 16,
    near_misses: float = 1.0,
    rate_scale: float = 5.0,
) -> ClassifierModel:
    """Type a span by reading its sentence again. docs/splitner.md explains each setting."""
    check_least("classifier", 1, width=width)
    check_least("classifier", 0, context=context, near_misses=near_misses)
    settings = {"width": width, "near_misses": near_misses, "context": context}
    return build_classifier("marker", _forward, _initialize, encoder, rate_scale, **settings)


def read_mentions(
    model: Model,
    sequences: Iterable[Pieces],
    summarise: Callable[[Tensor, Tensor], Tensor],
    is_train: bool,
    **options: Any,
) -> Tensor | None:
    """Encode each distinct sequence once, and a bounded number at a time.

    summarise: Makes a vector for each sequence of a batch from its states and its ids.
    options: For `WordEncoder.read`.
    RETURNS (sequences, width): The vectors, if there are any.
    """
    encoder: Any = model.layers[0].shims[0]
    vectors = []
    with encoder.running(is_train=is_train, dropout=model.attrs["dropout_rate"]):
        for part in minibatch(sequences, MENTIONS_AT_ONCE):
            distinct = {pieces.tobytes(): pieces for pieces in part}
            keys, read = list(distinct), []
            rows: dict[bytes, int] = {}
            for group, states, batch in encoder.read(list(distinct.values()), **options):
                rows |= {keys[i]: row for row, i in enumerate(group, len(rows))}
                read.append(summarise(states, batch.ids))
            order = encoder.tensor([rows[pieces.tobytes()] for pieces in part])
            vectors.append(torch.cat(read).index_select(0, order))
    return torch.cat(vectors) if vectors else None


def _initialize(model: Model, task: Task) -> None:
    needs = "Markers go through the encoder with the text"
    encoder = own_encoder(model.layers[0], needs, USE_POOLED)
    width = start_encoder(model.layers[0], task)
    if not task.inherits:
        model.attrs["markers"] = encoder.add_vectors(2)
    start_classifier(model, task, 3 * width, model.attrs["settings"].width)


def _forward(model: Model, mentions: Mentions, is_train: bool) -> tuple[Any, Callable]:
    collator = model.layers[0].shims[0].collator  # type: ignore[attr-defined]
    found = in_context(collator, mentions.words, mentions.spans, model.attrs["settings"].context)
    sequences = (_marked(collator, mention, *model.attrs["markers"]) for mention in found)
    vectors = read_mentions(model, sequences, _ends_and_mean, is_train)
    return type_vectors(model, vectors, mentions, is_train), no_backprop


def _marked(collator: Collator, mention: MentionInContext, opening: int, closing: int) -> Pieces:
    """Lay out `[CLS] before <open> mention <close> after [SEP]`."""
    inside = join(special([opening]), mention.inside, special([closing]))
    before, after = nearest(mention.before, mention.after, collator.room - len(inside))
    prefix, suffix = special(collator.tokenizer.prefix), special(collator.tokenizer.suffix)
    return join(prefix, before, inside, after, suffix)


def _ends_and_mean(states: Tensor, ids: Tensor) -> Tensor:
    """Read the markers, which mean nothing at first, and the pieces between them, which do."""
    bounds = (ids < 0).nonzero()[:, 1].view(-1, 2)
    return torch.cat([pick(states, bounds), span_mean(states, bounds[:, None])], 1).flatten(1)
