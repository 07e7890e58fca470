"""Word states from any kind of encoder layer."""

from collections.abc import Callable
from typing import Any

from spacy.tokens import Doc
from thinc.api import Model

from ...preprocess.words import Words
from ..interface import Array


def word_states(
    encoder: Model, docs: list[Doc], words: Words, is_train: bool, reader: Any
) -> tuple[Array, Callable]:
    """Get the (words, width) states, as arrays of the shim that reads them.

    RETURNS: Also a callback, which sends a listener whatever gradient has reached the states. Its
        source learns nothing unless that is called, so call it even if none has.
    """
    if encoder.attrs.get("reads_words"):
        states, backprop = encoder(words, is_train)
        return reader.tensor(states), backprop
    from .listener import listen  # which needs torch

    return listen(encoder, docs, words, is_train, reader)
