"""Word states as tensors, from either source."""

from collections.abc import Callable

import torch
from spacy.tokens import Doc
from thinc.api import Model, torch2xp
from torch import Tensor

from ...preprocess.words import word_tokens
from ...util.memory import release_freed_memory
from ..shim import TorchShim

_LONG_DOC = 50_000  # tokens


def word_states(
    encoder: Model, docs: list[Doc], is_train: bool, reader: TorchShim
) -> tuple[list[Tensor], Callable[[], list[Doc]]]:
    """RETURNS: Each Doc's (words, width) states, on the reader's device, and a callback.

    That sends the encoder whatever gradient has reached the states. A listener's source learns
    nothing unless it is called, so call it even if none has.
    """
    arrays, backprop_encoder = encoder(docs, is_train)
    if any(len(doc) > _LONG_DOC for doc in docs):  # before its states are copied
        release_freed_memory()
    teaches = is_train and reader.focus is None
    inputs = [reader.tensor(array).requires_grad_(teaches) for array in arrays]
    states = []
    for doc, vectors in zip(docs, inputs, strict=True):
        words = word_tokens(doc)
        states.append(vectors[torch.from_numpy(words)] if len(words) < len(doc) else vectors)

    def backprop() -> list[Doc]:
        gradients = [torch.zeros_like(x) if x.grad is None else x.grad for x in inputs]
        return backprop_encoder([torch2xp(gradient, ops=encoder.ops) for gradient in gradients])

    return states, backprop if is_train else list  # a closure would keep the encoder's arrays
