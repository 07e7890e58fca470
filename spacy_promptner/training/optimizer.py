"""The optimizer and the learning rate schedule of the shipped configs."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import torch
from thinc.api import Optimizer, registry, torch2xp
from thinc.backends import get_array_ops
from thinc.types import Generator
from torch import Tensor
from torch.optim.adamw import adamw


class FusedAdam(Optimizer):
    """AdamW in torch's fused kernel, which passes over the weights once.

    It keeps its moments where thinc's Adam does, and serves any component.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._tensors: dict[tuple[int, str], list[Tensor]] = {}

    def __call__(
        self, key: tuple[int, str], weights: Any, gradient: Any, *, lr_scale: float = 1.0
    ) -> tuple[Any, Any]:
        if not gradient.size:
            return weights, gradient
        weights = get_array_ops(weights).as_contig(weights)
        slope = _shared(gradient).contiguous()
        norm = float(slope.flatten().dot(slope.flatten())) ** 0.5
        factor = min(1.0, self.grad_clip / norm) if self.grad_clip and norm else 1.0
        self.step_tensors({key: (_shared(weights), slope)}, factor=factor, lr_scale=lr_scale)
        gradient.fill(0)
        return weights, gradient

    def step_tensors(
        self, pairs: dict[tuple[int, str], tuple[Tensor, Tensor]], *, factor: float, lr_scale: float
    ) -> None:
        """Update many weights in place at once, each by its gradient times the factor."""
        moments = {key: self._moments(key, weight) for key, (weight, _) in pairs.items()}
        for decays in (False, True):
            keys = [key for key, (weight, _) in pairs.items() if (weight.ndim > 1) == decays]
            if not keys:
                continue
            weights, slopes = ([pairs[key][i].flatten() for key in keys] for i in (0, 1))
            steps = torch.tensor([self.nr_update[key] for key in keys]).to(weights[0])
            adamw(
                weights,
                slopes,
                [moments[key][0] for key in keys],
                [moments[key][1] for key in keys],
                [],
                list(steps.unbind()),
                fused=True,
                grad_scale=weights[0].new_tensor(1 / factor),
                amsgrad=False,
                beta1=self.b1,
                beta2=self.b2,
                lr=self.learn_rate * lr_scale,
                weight_decay=self.L2 if decays else 0.0,
                eps=self.eps,
                maximize=False,
            )
        for key in pairs:
            self.nr_update[key] += 1

    def _moments(self, key: tuple[int, str], weight: Tensor) -> list[Tensor]:
        """Give both as tensors, which share their memory with the arrays that are saved."""
        if key not in self.mom1:
            self._tensors[key] = [weight.new_zeros(weight.numel()) for _ in range(2)]
            self.mom1[key], self.mom2[key] = map(torch2xp, self._tensors[key])  # type: ignore[assignment]
        elif key not in self._tensors:  # they come from a checkpoint
            self._tensors[key] = [_shared(self.mom1[key]), _shared(self.mom2[key])]
        return self._tensors[key]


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
