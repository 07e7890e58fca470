"""Assignment of gold entities to prompts."""

import numpy
import torch
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from .devices import upload


def match(cost: NDArray[numpy.floating]) -> tuple[NDArray[numpy.intp], NDArray[numpy.intp]]:
    """Pair prompts with targets one to one: as many pairs as possible, at the least cost.

    cost (prompts, targets): Infinite where a pair is forbidden. NaN forbids it too, which
        leaves a diverged model to show in its loss.
    RETURNS: The prompt and the target of each pair.
    """
    allowed = numpy.isfinite(cost)
    # SciPy refuses a problem with no full assignment, so a forbidden pair gets a finite
    # cost that no choice among the allowed pairs could make up for.
    penalty = 2.0 * min(cost.shape) * float(numpy.abs(cost[allowed]).max(initial=0.0)) + 1.0
    prompts, targets = linear_sum_assignment(numpy.where(allowed, cost, penalty))
    kept = allowed[prompts, targets]
    return prompts[kept], targets[kept]


def match_each(costs: Tensor) -> Tensor:
    """Give each of the (windows, prompts) its target, or -1, from a cost matrix for each window.

    The host does that, so it waits here for the device. To a compiler it is one operation.
    """
    return (_as_operation if torch.compiler.is_compiling() else _match_each)(costs)


def _match_each(costs: Tensor) -> Tensor:
    arrays = costs.numpy(force=True)
    taken, allowed = numpy.full(arrays.shape[:2], -1, "int64"), numpy.isfinite(arrays)
    for window in allowed.any((1, 2)).nonzero()[0]:
        rows, columns = (allowed[window].any(axis).nonzero()[0] for axis in (1, 0))
        prompts, targets = match(arrays[window][rows[:, None], columns])
        taken[window, rows[prompts]] = columns[targets]
    return upload(taken, costs.device)


_as_operation = torch.library.custom_op(
    "promptner::match_each", _match_each, mutates_args=(), tags=(torch.Tag.cudagraph_unsafe,)
)
_as_operation.register_fake(lambda costs: costs.new_empty(costs.shape[:2], dtype=torch.long))
