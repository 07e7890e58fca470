"""Word states from outside: the one bridge between thinc's arrays and our autograd graph."""

import warnings
from collections.abc import Callable, Iterable
from functools import partial
from itertools import accumulate, chain, compress, pairwise
from typing import Any

import torch
from spacy.tokens import Doc, Span
from spacy_transformers.architectures import transformer_listener_tok2vec_v1
from spacy_transformers.util import registry
from thinc.api import Model, reduce_mean, torch2xp, xp2torch
from thinc.types import Floats2d
from torch import Tensor

from ..core.windows import encoder_windows
from ..preprocess.batch import Batch
from ..preprocess.words import read_words
from .interface import NoTransformerError

_NO_TRANSFORMER = (
    "This component listens to a 'transformer' component, {problem}. Put an enabled "
    "'transformer' before it in the pipeline, sourced from the same model if this one is. If it "
    "is frozen, list it in [training] annotating_components. To work alone, use the default "
    "config, whose component has its own encoder."
)


def listen(encoder: Model, batch: Batch, is_train: bool, device: torch.device) -> Tensor:
    """Give the (tokens, width) states of a layer that makes thinc's arrays for each Doc.

    It runs once for a batch and all its sections. In training, the batch also keeps the function
    that hands the states' gradient back, given one that unscales it.
    """
    if encoder.id in batch.heard:
        return batch.heard[encoder.id][0]  # type: ignore[no-any-return]
    arrays, backprop = encoder(batch.docs, is_train)
    states = xp2torch(encoder.ops.xp.concatenate(arrays), device=device).requires_grad_(is_train)
    bounds = list(accumulate(map(len, batch.docs), initial=0))

    def pass_on(unscaled: Callable[[Tensor], Tensor]) -> Any:
        gradient = torch.zeros_like(states) if states.grad is None else unscaled(states.grad)
        rows = torch2xp(gradient, ops=encoder.ops)
        return backprop([rows[start:end] for start, end in pairwise(bounds)])

    # In prediction, the closure would keep the arrays alive.
    batch.heard[encoder.id] = states, pass_on if is_train else None
    return states


def _no_backprop(_: Any) -> list[Doc]:
    return []


@registry.architectures("spacy-promptner.Listener.v1")
def build_listener_v1(
    upstream: str = "*", grad_factor: float = 1.0
) -> Model[list[Doc], list[Floats2d]]:
    """Build a listener that refuses to run on zeros, as a plain one does without its source."""
    pooled = transformer_listener_tok2vec_v1(reduce_mean(), grad_factor, upstream)
    dims, refs = dict.fromkeys(["nO"]), {"listener": pooled.get_ref("listener")}
    name = "promptner-listener"
    return Model(name, _forward, init=_initialize, layers=[pooled], dims=dims, refs=refs)


def _initialize(model: Model, X: Any = None, Y: Any = None) -> None:
    listener = model.get_ref("listener")
    if not listener.has_dim("nO"):
        raise NoTransformerError(_NO_TRANSFORMER.format(problem="but none comes before it"))
    model.set_dim("nO", listener.get_dim("nO"))


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    if not is_train and any(len(doc) and doc._.trf_data is None for doc in docs):
        raise NoTransformerError(_NO_TRANSFORMER.format(problem="but doc._.trf_data is not set"))
    nothing = model.ops.alloc2f(0, model.get_dim("nO"))
    if not any(len(doc) for doc in docs):
        return [nothing] * len(docs), _no_backprop
    states, backprop = model.layers[0](docs, is_train)
    states = [vectors if len(vectors) else nothing for vectors in states]
    for doc, vectors in zip(docs, states, strict=True):
        if len(vectors) != len(doc):
            raise NoTransformerError(
                "The Doc's tokens have changed since the 'transformer' component read it. Put "
                "components that merge or split tokens before that one, or after its listeners."
            )
    is_unread = (~model.ops.xp.concatenate(states).any(axis=1)).tolist()
    if any(token.is_alpha for token in compress(chain(*docs), is_unread)):
        warnings.warn(
            "The 'transformer' component gave some words no vector, most likely because it "
            "cut a window that had too many word pieces. In its [model.get_spans] section, "
            'set @span_getters = "spacy-promptner.windows.v1", or lower max_bytes.',
            stacklevel=1,
        )
    return states, backprop


@registry.span_getters("spacy-promptner.windows.v1")  # type: ignore[attr-defined]
def make_windows_v1(max_bytes: int = 500) -> Callable[[Iterable[Doc]], list[list[Span]]]:
    """Give the `transformer` component the windows of our own encoder: one per sentence.

    A span getter cannot see the tokenizer, so it counts UTF-8 bytes. A piece covers at least
    one, which keeps a window of 500 bytes within the usual limit of 512 pieces.
    """
    return partial(_get_windows, max_bytes=max_bytes)


def _get_windows(docs: Iterable[Doc], max_bytes: int) -> list[list[Span]]:
    spans = []
    for doc in docs:
        words = read_words(doc)
        starts = [0, *words.tokens[words.starts[1:]].tolist()]
        sizes = [len(token.text.encode(errors="replace")) + 1 for token in doc]
        windows = encoder_windows([0, *accumulate(sizes)], starts, max_bytes)
        spans.append([doc[start:end] for start, end in windows[:, :2].tolist()])
    return spans
