"""Sequences of unequal length, grouped into batches with little padding."""

from collections.abc import Iterator, Sequence

GPU_SCALE = 8.0
"""How many times as much a GPU gets in one call as a CPU does, until its memory runs out."""


def batch_by_size(
    sizes: Sequence[int], budget: int, *, waste: int, scale: float = 1.0
) -> Iterator[list[int]]:
    """Group indices by size, so that a padded batch holds at most `budget` items.

    waste: The padding at which it pays to start another batch.
    scale: A factor for the budget. Above 1 it is a GPU's, where a call costs more than padding.
    """
    budget = round(scale * budget)
    waste = max(waste, budget // 10) if scale > 1 else waste
    batch: list[int] = []
    padding = 0
    for i in sorted(range(len(sizes)), key=lambda i: -sizes[i]):
        if batch:
            padding += sizes[batch[0]] - sizes[i]
            if padding > waste or (len(batch) + 1) * sizes[batch[0]] > budget:
                yield batch
                batch, padding = [], 0
        batch.append(i)
    if batch:
        yield batch
