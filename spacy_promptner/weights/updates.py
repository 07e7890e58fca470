"""How a model's weights learn: the backward pass, clipping, and the optimizer's step."""

import math
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from itertools import count, islice
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch
from thinc.api import Optimizer, torch2xp, xp2torch
from torch import Tensor, nn
from torch.amp import GradScaler

from .block import Block

Key = tuple[int, str]
"""What an optimizer knows a weight by: its `Updater`'s id, and "BLOCK/parameter"."""

_FIRST_SCALE = 1024.0
_ids = count()


class _Weights(NamedTuple):
    """tables: Zeros, in which a sparse gradient is spread out for the length of a step."""

    by_key: dict[Key, Tensor]
    are_contiguous: bool
    tables: dict[Key, Tensor]


class _Measures(NamedTuple):
    """norms: Of each block that has a gradient, unscaled. stamp: Tells if that has changed."""

    loss: float
    scale: float
    norms: dict[str, float]
    stamp: dict[Tensor, int]


class Updater:
    """Update a model's blocks, with one wait for the device. Each has its own rate and clipping.

    blocks: By name. A module must have all its weights by its first update.
    """

    def __init__(self, blocks: Mapping[str, Block]) -> None:
        self.id = next(_ids)
        self._blocks = blocks
        self._listed: WeakKeyDictionary[nn.Module, _Weights] = WeakKeyDictionary()
        self._scaler: GradScaler | None = None
        self._measures: _Measures | None = None
        self._restart = False

    def __getstate__(self) -> dict[str, Any]:
        return {"blocks": self._blocks}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Updater.__init__(self, state["blocks"])

    def weights(self) -> dict[Key, Tensor]:
        return {key: w for name in self._built() for key, w in self._of(name).by_key.items()}

    def learning(self) -> AbstractContextManager[Any]:
        """An update needs gradients, even if its caller has turned them off."""
        return torch.enable_grad()

    def backward(self, loss: Tensor | float) -> float:
        """Add the loss's gradient to the weights', and give its value.

        A loss that is not finite leaves the model without any gradient.
        """
        if not isinstance(loss, Tensor):
            return loss
        if not loss.requires_grad:
            return loss.item()
        scaler = self.scaler()
        with torch.autocast(loss.device.type, enabled=False):
            (loss if scaler is None else scaler.scale(loss)).backward()
        # Where reading means waiting, read all that `finish_update` will need.
        self._measures = None if loss.is_cpu else self._measure(loss)
        value = loss.item() if self._measures is None else self._measures.loss
        if not math.isfinite(value):
            self._clear()
        return value

    def unscaled(self, gradient: Tensor) -> Tensor:
        """Give the true size of a gradient that `backward` has left on one of the inputs."""
        if self._scaler is None:
            return gradient
        return gradient / self._scaler.scale(gradient.new_ones(()))

    def scaler(self) -> GradScaler | None:
        """Small gradients vanish in float16, unless the loss is scaled up."""
        block = next((x for x in self._built().values() if x.dtype == torch.float16), None)
        if block is None:
            self._scaler = None
        elif self._scaler is None:
            self._scaler = GradScaler(block.device.type, _FIRST_SCALE)
        return self._scaler

    def restart_optimizer(self) -> None:
        """Have the next update begin without the moments of earlier ones."""
        self._restart = True

    def finish_update(self, optimizer: Optimizer) -> None:
        """Clip each block's gradient as a whole, step, and clear it, so frozen weights rest."""
        if self._restart:
            self._restart = False
            for key in self.weights():
                for table in (optimizer.mom1, optimizer.mom2, optimizer.nr_update):
                    table.pop(key, None)
        if not (stamp := self._stamp()):
            return
        measures = self._measures
        if measures is None or measures.stamp != stamp:
            measures = self._measure()
        try:
            if self._unscale(measures):
                for name, norm in measures.norms.items():
                    clip = optimizer.grad_clip
                    self._step(optimizer, name, min(1.0, clip / (norm + 1e-6)) if clip else 1.0)
        finally:
            self._clear()

    @contextmanager
    def use_params(self, params: Mapping[Key, Any]) -> Iterator[None]:
        """Put other weights in for a while, such as an optimizer's averages."""
        originals = [(w, w.data, params[key]) for key, w in self.weights().items() if key in params]

        def put_in(values: list[Tensor]) -> None:
            for (weight, *_), value in zip(originals, values, strict=True):
                weight.data = value
            for block in self._built().values() if originals else ():
                block.changed()

        put_in([xp2torch(array, device=data.device) for _, data, array in originals])
        try:
            yield
        finally:
            put_in([data for _, data, _ in originals])

    def _built(self) -> dict[str, Block]:
        return {name: block for name, block in self._blocks.items() if block.module is not None}

    def _of(self, name: str) -> _Weights:
        """Walk each module once."""
        module = self._blocks[name].module
        if module not in self._listed:
            by_key = {(self.id, f"{name}/{own}"): w for own, w in module.named_parameters()}
            are_contiguous = all(weight.is_contiguous() for weight in by_key.values())
            self._listed[module] = _Weights(by_key, are_contiguous, {})
        return self._listed[module]

    def _stamp(self) -> dict[Tensor, int]:
        """Give each gradient with the number of times that it has been written to."""
        gradients = (weight.grad for weight in self.weights().values())
        return {gradient: gradient._version for gradient in gradients if gradient is not None}

    def _measure(self, loss: Tensor | None = None) -> _Measures:
        """Read the loss, the scale and the norm of each weight's gradient, all at once."""
        gradients = {
            name: [_values(w) for w in self._of(name).by_key.values() if w.grad is not None]
            for name in self._built()
        }
        joined = [x for own in gradients.values() for x in own]
        one = (joined[0] if loss is None else loss).new_ones((), dtype=torch.float32)
        scaler = self.scaler()
        figures = [one if loss is None else loss.detach().float().reshape(())]
        figures.append(one if scaler is None else scaler.scale(one))
        figures += torch._foreach_norm(joined) if joined else ()
        value, scale, *each = torch.stack(figures).tolist()
        left = iter(each)
        norms = {
            name: math.hypot(*islice(left, len(own))) / scale
            for name, own in gradients.items()
            if own
        }
        return _Measures(value, scale, norms, self._stamp())

    def _unscale(self, measures: _Measures) -> bool:
        """Say whether the gradient is fit for a step. One that has overflowed lowers the scale."""
        is_finite = all(map(math.isfinite, measures.norms.values()))
        if not is_finite and measures.scale <= 1:
            raise FloatingPointError(
                "Training diverged: the gradient is not finite, so the update was not "
                "applied. Lower the learning rate in [training.optimizer]."
            )
        if self._scaler is not None:
            # It wants torch's kind of optimizer, but only to list the weights.
            self._scaler.unscale_(torch.optim.Optimizer(self.weights().values(), {}))
            self._scaler.update(None if is_finite else measures.scale / 2)
        return is_finite

    def _step(self, optimizer: Optimizer, name: str, factor: float) -> None:
        block, weights = self._blocks[name], self._of(name)
        # FusedAdam takes a whole block, unless its weights must be copied to become thinc's arrays.
        at_once = getattr(optimizer, "step_block", None)
        block.changed()
        with _spread_out(weights):
            if at_once and weights.are_contiguous and block.device.type in ("cpu", "cuda"):
                divisor = None if factor == 1 else torch.full((), 1 / factor, device=block.device)
                at_once(weights.by_key, divisor=divisor, lr_scale=block.rate_scale)
                return
            for key, weight in weights.by_key.items():
                if weight.grad is not None:
                    arrays: Any = torch2xp(weight.data), torch2xp(weight.grad.mul_(factor))
                    updated, _ = optimizer(key, *arrays, lr_scale=block.rate_scale)
                    # Adopting the array would chain each step's wrapper to the last, and leak.
                    result = xp2torch(updated, device=weight.device)
                    if result.data_ptr() != weight.data_ptr():
                        weight.data.copy_(result)

    def _clear(self) -> None:
        self._measures = None
        for weight in self.weights().values():
            weight.grad = None


def _values(weight: Tensor) -> Tensor:
    """Give a tensor that has the norm of the weight's gradient."""
    gradient: Any = weight.grad
    if gradient.is_sparse:
        weight.grad = gradient = gradient.coalesce()
        return gradient.values()  # type: ignore[no-any-return]
    return gradient  # type: ignore[no-any-return]


@contextmanager
def _spread_out(weights: _Weights) -> Iterator[None]:
    """Make sparse gradients dense. Only their own rows are written, and afterwards wiped."""
    written = []
    for key, weight in weights.by_key.items():
        if (gradient := weight.grad) is not None and gradient.is_sparse:
            table = weights.tables.pop(key) if key in weights.tables else torch.zeros_like(weight)
            rows = gradient._indices()[0]
            weight.grad = table.index_add_(0, rows, gradient._values())
            written.append((key, table, rows))
    yield
    for key, table, rows in written:
        weights.tables[key] = table.index_fill_(0, rows, 0)
