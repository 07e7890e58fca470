"""The optimizer and the learning rate schedule of the shipped configs."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy
import torch
from thinc.api import Optimizer, registry, xp2torch
from thinc.backends import get_array_ops
from thinc.types import Generator
from torch.optim.adamw import adamw


class FusedAdam(Optimizer):
    """AdamW in torch's fused kernel, which passes over the weights once.

    It keeps its moments where thinc's Adam does, and serves any component.
    """

    def __call__(
        self, key: tuple[int, str], weights: Any, gradient: Any, *, lr_scale: float = 1.0
    ) -> tuple[Any, Any]:
        if not gradient.size:
            return weights, gradient
        if key not in self.mom1:
            ops = get_array_ops(weights)
            self.mom1[key], self.mom2[key] = ops.alloc1f(weights.size), ops.alloc1f(weights.size)
        weights = get_array_ops(weights).as_contig(weights)
        # On an Apple GPU, thinc's arrays are NumPy's, and it would hand torch copies of them.
        share = torch.from_numpy if isinstance(weights, numpy.ndarray) else xp2torch
        flat, slope, first, second = (
            share(array).flatten() for array in (weights, gradient, self.mom1[key], self.mom2[key])
        )
        if self.grad_clip:
            norm = float(slope.dot(slope)) ** 0.5
            if norm > self.grad_clip:
                slope.mul_(self.grad_clip / norm)
        adamw(
            [flat],
            [slope],
            [first],
            [second],
            [],
            [torch.tensor(float(self.nr_update[key]), device=flat.device)],
            fused=True,
            amsgrad=False,
            beta1=self.b1,
            beta2=self.b2,
            lr=self.learn_rate * lr_scale,
            weight_decay=self.L2 if weights.ndim > 1 else 0.0,
            eps=self.eps,
            maximize=False,
        )
        self.nr_update[key] += 1
        gradient.fill(0)
        return weights, gradient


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
    rise = max(round(warmup * total), 1)
    fall = max(total - rise, 1)
    return (peak * max(0.0, min((step + 1) / rise, (total - step) / fall)) for step in count())


def is_unresolved(setting: int | str) -> bool:
    return isinstance(setting, str) and setting.startswith("${")
