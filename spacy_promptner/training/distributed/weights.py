"""A pipeline's weights, under names that are the same in every process, and their gradients."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from spacy.language import Language
from thinc.api import Model, torch2xp, xp2torch
from torch import Tensor

from ...models.model import SpanModel
from .team import Team


class Weight(NamedTuple):
    """key: The optimizer's, which holds an id of this process. parameter: None for thinc's own."""

    key: tuple[int, str]
    node: Model
    parameter: Tensor | None = None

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

    def zeros(self, *, sparse: bool) -> Tensor:
        name = self.key[1]
        like = xp2torch(self.node.get_param(name)) if self.parameter is None else self.parameter
        return torch.zeros_like(like).to_sparse(1) if sparse else torch.zeros_like(like)


def named_weights(nlp: Language) -> Iterator[tuple[str, Weight]]:
    for pipe_name, pipe in nlp.pipeline:
        model = getattr(pipe, "model", None)
        if not isinstance(model, Model):
            continue
        updater = model.updater if isinstance(model, SpanModel) else None
        for key, parameter in updater.weights().items() if updater else ():
            yield f"{pipe_name}/{key[1]}", Weight(key, model, parameter)
        for i, node in enumerate(model.walk()):
            for name in node.param_names:
                yield f"{pipe_name}/{i}/{name}", Weight((node.id, name), node)
            for j, shim in enumerate(() if isinstance(node, SpanModel) else node.shims):
                for name, parameter in shim._model.named_parameters():
                    yield f"{pipe_name}/{i}/{j}/{name}", Weight((shim.id, name), node, parameter)


def average_gradients(nlp: Language, team: Team, n_batches: int) -> None:
    """Sum the gradients over the processes, and divide by the batches that they have read.

    A weight that no batch has reached keeps no gradient, so that the optimizer leaves it alone.
    """
    weights = dict(named_weights(nlp))
    own = {name: x for name, weight in weights.items() if (x := weight.gradient) is not None}
    is_sparse: dict[str, bool] = {}
    for theirs in team.gather({name: gradient.is_sparse for name, gradient in own.items()}):
        is_sparse |= {name: kind and is_sparse.get(name, True) for name, kind in theirs.items()}
    for name in is_sparse.keys() - own.keys():
        own[name] = weights[name].zeros(sparse=is_sparse[name])
    # A batch uses few rows of a vocabulary's table, which may hold half of the weights.
    tables = {name: own[name].coalesce() for name, sparse in is_sparse.items() if sparse}
    dense = {name: own[name].to_dense() for name, sparse in is_sparse.items() if not sparse}
    joined = [torch.cat([gradient.flatten() for gradient in dense.values()])] if dense else []
    if team.size > 1:
        team.add_up([*joined, *tables.values()])
    for name, table in tables.items():
        weights[name].set_gradient(table / n_batches)
    for flat in joined:
        parts = flat.div_(n_batches).split([gradient.numel() for gradient in dense.values()])
        for (name, gradient), part in zip(dense.items(), parts, strict=True):
            weights[name].set_gradient(part.view(gradient.shape))
