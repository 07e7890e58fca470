"""Sequences of unequal length, grouped into batches with little padding."""

from collections.abc import Iterator, Sequence


def batch_by_size(sizes: Sequence[int], budget: int, *, waste: int) -> Iterator[list[int]]:
    """Group indices by size, so that a padded batch holds at most `budget` items.

    waste: The padding at which it pays to start another batch.
    """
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
