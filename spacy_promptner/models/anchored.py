"""The anchored network over Docs: word states in, windows through torch, candidates out."""

from collections.abc import Callable
from typing import Any, cast

from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model
from thinc.types import Floats2d

from ..core.entities import locates_only
from ..nn.anchored import Anchored
from ..preprocess.span_windows import (
    check_tagging,
    reach_for,
    to_candidates,
    to_windows,
    trust_in,
    weigh,
)
from ..preprocess.targets import Lessons
from .encoders.states import word_states
from .interface import Batch, Output, SpanModel, Task
from .loop import enrich
from .shim import TorchShim
from .warm_start import added_labels, build_head, start_encoder


@registry.architectures("spacy-promptner.Anchored.v1")
def build_anchored_v1(
    encoder: Model[list[Doc], list[Floats2d]],
    width: int = 128,
    layers: int = 1,
    lstm: bool = True,
    rate_scale: float = 5.0,
    tagging: float = 1.0,
    characters: bool = True,
) -> SpanModel:
    """Build the default `promptner` model.

    width, layers: The size of the prompts and of their two interaction stacks.
    lstm: Run a BiLSTM over each sentence first.
    rate_scale: The learning rate of these layers, as a multiple of the encoder's.
    tagging: The weight of the side task that tags each word; 0 for none.
    characters: Add a character CNN's vector to each word's state.
    """
    if width < 4 or width % 4:
        raise ValueError(f"The model's width is {width}. Set a multiple of 4, such as 128.")
    sizes: dict[str, Any] = {"width": width, "layers": layers, "lstm": lstm}
    sizes |= {"characters": characters, "tagging": check_tagging(tagging)}
    return Model(
        "promptner-anchored",
        _forward,
        init=_initialize,
        layers=[encoder],
        dims={"nO": None},
        attrs={"dropout_rate": 0.0, "sizes": sizes, "reach": reach_for(0)},
        shims=[TorchShim(Anchored, rate_scale=rate_scale)],
    )


def _initialize(model: Model, X: Any = None, Y: Task | None = None) -> None:
    assert Y is not None
    input_width = start_encoder(model.layers[0], Y)
    model.set_dim("nO", len(Y.labels), force=True)
    model.attrs["reach"] = max(reach_for(Y.longest_entity), Y.inherits * model.attrs["reach"])
    shim = cast(TorchShim, model.shims[0])
    sizes = {
        "added": added_labels(shim, Y),
        "input_width": input_width,
        "n_labels": len(Y.labels),
        "multilabel": Y.multilabel,
        "locates_only": locates_only(Y.labels),
        **model.attrs["sizes"],
    }
    build_head(shim, sizes, Y)


def _forward(model: Model, batch: Batch, is_train: bool) -> tuple[Output, Callable]:
    shim, reach = cast(TorchShim, model.shims[0]), model.attrs["reach"]
    states, backprop_encoder = word_states(model.layers[0], batch.docs, is_train, shim)
    with shim.running(is_train=is_train, dropout=model.attrs["dropout_rate"]) as network:
        texts = enrich(network.spelling, batch.docs, states, overwrite=not is_train)
        states = [text.states for text in texts]
        if not is_train:
            found = ((places, network.predict(words)) for places, words in to_windows(texts, reach))
            candidates = to_candidates(found, len(texts), model.get_dim("nO"))
            trust = trust_in(network.tags, states, candidates)
            return Output(weigh(candidates, trust)), lambda weight: []
        lessons = Lessons(batch, texts, network.tags)
        loss = lessons.loss([network.loss(w, gold) for _, w, gold in lessons.windows(reach)])

    def backprop(weight: float) -> list[Doc]:
        if loss is not None:
            shim.backward(loss, loss.new_tensor(weight))
        return backprop_encoder()

    return Output(loss=0.0 if loss is None else loss.item()), backprop
