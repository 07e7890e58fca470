"""The optimizer and the learning rate schedule of the shipped configs."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import torch
from thinc.api import Optimizer, registry, torch2xp
from thinc.backends import get_array_ops
from thinc.types import Generator
from torch import Tensor
from torch.optim import AdamW

from ..weights.updates import Key


class FusedAdam(Optimizer):
    """torch's fused AdamW, as an optimizer of thinc. It serves any component.

    torch's state shares its memory with the moments of thinc's Adam, which checkpoints save.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._adamws: dict[Key, tuple[dict[Key, Tensor], AdamW]] = {}  # by a block's first key

    def __call__(
        self, key: Key, weights: Any, gradient: Any, *, lr_scale: float = 1.0
    ) -> tuple[Any, Any]:
        """Clip and update one of thinc's arrays, as a block of its own."""
        if not gradient.size:
            return weights, gradient
        weights = get_array_ops(weights).as_contig(weights)
        block = self._adamws[key][0] if key in self._adamws else {key: _shared(weights)}
        weight, slope = block[key], _shared(gradient).contiguous()
        weight.data = _shared(weights)
        weight.grad = slope
        divisor = (slope.norm() / self.grad_clip).clamp(min=1) if self.grad_clip else None
        self.step_block(block, divisor=divisor, lr_scale=lr_scale)
        weight.grad = None
        gradient.fill(0)
        return weights, gradient

    def step_block(
        self, weights: dict[Key, Tensor], *, divisor: Tensor | None, lr_scale: float
    ) -> None:
        """Update in place each weight that has a gradient, by that over the divisor."""
        adamw: Any = self._adamw(weights)
        for key, weight in weights.items():
            if weight.grad is not None:
                if key not in self.mom1 or weight not in adamw.state:
                    adamw.state[weight] = self._state(key, weight)
                self.nr_update[key] += 1
        for group, decay in zip(adamw.param_groups, (0.0, self.L2), strict=True):
            group.update(lr=self.learn_rate * lr_scale, weight_decay=decay)
            group.update(betas=(self.b1, self.b2), eps=self.eps)
        adamw.grad_scale = divisor  # the kernel divides as it reads, as it does for a GradScaler
        adamw.step()

    def _adamw(self, weights: dict[Key, Tensor]) -> AdamW:
        first = next(iter(weights))
        if first not in self._adamws or self._adamws[first][0] is not weights:
            groups = [
                {"params": [weight for weight in weights.values() if (weight.ndim > 1) == decays]}
                for decays in (False, True)
            ]
            self._adamws[first] = weights, AdamW(groups, fused=True)
        return self._adamws[first][1]

    def _state(self, key: Key, weight: Tensor) -> dict[str, Tensor]:
        """Take the moments that a checkpoint has given, or else new ones."""
        state = {"step": weight.new_full((), self.nr_update[key], dtype=torch.float32)}
        for name, moments in (("exp_avg", self.mom1), ("exp_avg_sq", self.mom2)):
            if key not in moments:
                moments[key] = torch2xp(weight.new_zeros(weight.numel()))  # type: ignore[assignment]
            state[name] = _shared(moments[key]).view(weight.shape)
        return state


def _shared(array: Any) -> Tensor:
    """thinc's `xp2torch` makes a copy on an Apple GPU, and has CuPy warn on any other."""
    return torch.from_dlpack(array)


@registry.optimizers("spacy-promptner.FusedAdam.v1")
def make_fused_adam_v1(
    learn_rate: float | Generator,
    weight_decay: float = 0.01,
    grad_clip: float = 1.0,
    beta1: float = 0.9,
    beta2: float = 0.999,
    eps: float = 1e-8,
) -> Optimizer:
    """Make an AdamW optimizer. Biases and layer norms have no weight decay."""
    return FusedAdam(
        learn_rate,
        L2=weight_decay,
        grad_clip=grad_clip,
        beta1=beta1,
        beta2=beta2,
        eps=eps,
        use_averages=False,
    )


@registry.schedules("spacy-promptner.warmup_decay.v1")
def warmup_decay_v1(peak: float, total_steps: int | str, warmup: float = 0.1) -> Iterator[float]:
    """Climb to the peak over a share of the steps, then fall linearly to 0.

    total_steps: Usually `${training.max_steps}`. `nlp.resume_training()` and its like pass
        that reference on unresolved. They serve loops with no planned end, which get the peak.
    """
    if is_unresolved(total_steps):
        return (peak for _ in count())
    total = int(total_steps)
    if total < 1:
        raise ValueError(
            "The learning rate falls to 0 over total_steps, which follows training.max_steps "
            f"and is {total}. Set one of them to the number of updates that you plan."
        )
    rise = warmup_steps(warmup, total)
    fall = max(total - rise, 1)
    return (peak * max(0.0, min((step + 1) / rise, (total - step) / fall)) for step in count())


def warmup_steps(warmup: float, total: int) -> int:
    return max(round(warmup * total), 1)


def is_unresolved(setting: int | str) -> bool:
    return isinstance(setting, str) and setting.startswith("${")
