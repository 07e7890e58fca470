"""A copy of an encoder's top layers, which learns new labels while the original stays as it is."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from threading import local
from typing import Any

import torch
from torch import Tensor, nn

Call = tuple[tuple[Any, ...], dict[str, Any]]
"""The arguments that a layer got. The first is its input states."""

_THREAD = local()


class TopLayers(nn.ModuleList):
    """Each layer gets the arguments of the one that it copies, so any family's masks are right.

    After the layers stand any final steps, such as ModernBERT's last norm.
    """

    @classmethod
    def copy(cls, layers: Iterable[nn.Module], config: Any) -> "TopLayers":
        return cls(deepcopy(list(layers), {id(config): config}))

    def forward(self, calls: list[Call]) -> list[Tensor]:
        """Give each layer's (sequences, pieces, width) states. No gradient goes below the first."""
        states, outputs = calls[0][0][0].detach(), []
        modules = iter(self)
        for (args, kwargs), layer in zip(calls, modules, strict=False):
            named = {name: _detached(value) for name, value in kwargs.items()}
            states = first_output(layer(states, *map(_detached, args[1:]), **named))
            outputs.append(states)
        for step in modules:
            outputs[-1] = step(outputs[-1])
        return outputs


def stack_of(transformer: Any) -> nn.ModuleList | None:
    """Find the layers. ALBERT has no such list, since it runs one layer again and again."""
    depth = transformer.config.num_hidden_layers
    lists = (x for x in transformer.modules() if isinstance(x, nn.ModuleList) and len(x) == depth)
    return next(lists, None)


def final_steps(transformer: Any, run: Callable[[], Tensor]) -> list[str]:
    """Name the modules that make the last layer's states into those that `run` gives."""
    stack, names = stack_of(transformer), {x: name for name, x in transformer.named_modules()}
    assert stack is not None
    chain: list[tuple[str, Tensor]] = []

    def follow(module: nn.Module, args: tuple[Any, ...], output: Any) -> None:
        if module is stack[-1] or (chain and len(args) == 1 and _same(args[0], chain[-1][1])):
            chain.append((names[module], first_output(output)))

    with ExitStack() as hooks:
        for module in [stack[-1], *(x for x in names if not list(x.children()))]:
            hooks.enter_context(module.register_forward_hook(follow))
        result = run()
    last = next((i for i, (_, states) in enumerate(chain) if _same(states, result)), 0)
    return [name for name, _ in chain[1 : last + 1]]


def watch(layers: nn.ModuleList) -> None:
    """Have these layers report their calls, inside `recording`."""
    for layer in layers:
        if _record not in layer._forward_pre_hooks.values():
            layer.register_forward_pre_hook(_record, with_kwargs=True)


@contextmanager
def recording() -> Iterator[list[Call]]:
    """Yield a list that gets the watched layers' calls in this thread."""
    calls: list[Call] = []
    _THREAD.calls = calls
    try:
        yield calls
    finally:
        _THREAD.calls = None


def _record(layer: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    if (calls := getattr(_THREAD, "calls", None)) is not None:
        calls.append((args, kwargs))


def first_output(output: Any) -> Tensor:
    return output[0] if isinstance(output, tuple | list) else output


def _detached(value: Any) -> Any:
    """A layer may be handed a weight of the trunk, such as DeBERTa's relative positions."""
    return value.detach() if isinstance(value, Tensor) else value


def _same(first: Any, second: Tensor) -> bool:
    return isinstance(first, Tensor) and torch.equal(first, second)
