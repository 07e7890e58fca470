"""A pipeline's weights, under names that are the same in every process, and their gradients."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from spacy.language import Language
from thinc.api import Model, torch2xp, xp2torch
from torch import Tensor, nn

from ...models.model import SpanModel


class Weight(NamedTuple):
    """A weight of thinc's own, or else a `parameter` of a torch `module`.

    key: The optimizer's, which holds an id of this process.
    """

    key: tuple[int, str]
    node: Model
    module: nn.Module | None = None
    parameter: Tensor | None = None

    @property
    def value(self) -> Tensor:
        own = self.parameter
        return xp2torch(self.node.get_param(self.key[1])) if own is None else own

    @property
    def gradient(self) -> Tensor | None:
        if self.parameter is not None:
            return self.parameter.grad
        name = self.key[1]
        return xp2torch(self.node.get_grad(name)) if self.node.has_grad(name) else None

    def set_gradient(self, gradient: Tensor) -> None:
        if self.parameter is not None:
            self.parameter.grad = gradient
        else:
            array: Any = torch2xp(gradient)
            self.node.set_grad(self.key[1], array)


def named_weights(nlp: Language) -> Iterator[tuple[str, Weight]]:
    """Ours are "PIPE/BLOCK/parameter". The others are named by their place in thinc's tree."""
    for pipe_name, pipe in nlp.pipeline:
        model = getattr(pipe, "model", None)
        for i, node in enumerate(model.walk() if isinstance(model, Model) else ()):
            for name in filter(node.has_param, node.param_names):
                yield f"{pipe_name}/{i}/{name}", Weight((node.id, name), node)
            if isinstance(node, SpanModel):
                for key, parameter in node.updater.weights().items() if node.updater else ():
                    module = node.blocks[key[1].partition("/")[0]].module
                    yield f"{pipe_name}/{key[1]}", Weight(key, node, module, parameter)
                continue
            for j, shim in enumerate(node.shims):
                for name, parameter in shim._model.named_parameters():
                    weight = Weight((shim.id, name), node, shim._model, parameter)
                    yield f"{pipe_name}/{i}/{j}/{name}", weight
