"""Assignment of gold entities to prompts."""

import numpy
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment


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


def match_each(costs: NDArray[numpy.floating]) -> NDArray[numpy.int64]:
    """Give each of the (windows, prompts) its target, or -1, from a cost matrix for each window."""
    taken = numpy.full(costs.shape[:2], -1, "int64")
    for row, cost in zip(taken, costs, strict=True):
        prompts, targets = match(cost)
        row[prompts] = targets
    return taken
