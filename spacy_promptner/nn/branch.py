"""A copy of an encoder's top layers, which learns new labels while the original stays as it is."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import deepcopy
from typing import Any

from torch import Tensor, nn

Call = tuple[tuple[Any, ...], dict[str, Any]]
"""The arguments that a layer got. The first is its input states."""

_CALLS: ContextVar[list[Call] | None] = ContextVar("calls", default=None)


class TopLayers(nn.ModuleList):
    """Each layer gets the arguments of the one that it copies, so any family's masks are right."""

    @classmethod
    def copy(cls, layers: nn.ModuleList, config: Any) -> "TopLayers":
        return cls(deepcopy(list(layers), {id(config): config}))

    def forward(self, calls: list[Call]) -> list[Tensor]:
        """Give each layer's (sequences, pieces, width) states. No gradient goes below the first."""
        states, outputs = calls[0][0][0].detach(), []
        for layer, (args, kwargs) in zip(self, calls, strict=True):
            states = layer(states, *args[1:], **kwargs)
            states = states[0] if isinstance(states, tuple | list) else states
            outputs.append(states)
        return outputs


def stack_of(transformer: Any) -> nn.ModuleList | None:
    """Find the layers. ALBERT has no such list, since it runs one layer again and again."""
    depth = transformer.config.num_hidden_layers
    lists = (x for x in transformer.modules() if isinstance(x, nn.ModuleList) and len(x) == depth)
    return next(lists, None)


def keep_layers(transformer: Any, count: int | None) -> None:
    """Drop the layers above the first `count`, if that is given."""
    if count is None:
        return
    if (stack := stack_of(transformer)) is not None:
        del stack[count:]
    config = transformer.config
    config.num_hidden_layers = count
    if getattr(config, "layer_types", None):
        config.layer_types = config.layer_types[:count]


def watch(layers: nn.ModuleList) -> None:
    """Have these layers report their calls, inside `recording`."""
    for layer in layers:
        if _record not in layer._forward_pre_hooks.values():
            layer.register_forward_pre_hook(_record, with_kwargs=True)


@contextmanager
def recording() -> Iterator[list[Call]]:
    """Yield a list that gets the watched layers' calls in this thread."""
    calls: list[Call] = []
    token = _CALLS.set(calls)
    try:
        yield calls
    finally:
        _CALLS.reset(token)


def _record(layer: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    if (calls := _CALLS.get()) is not None:
        calls.append((args, kwargs))
