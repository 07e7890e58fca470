"""The windows of template prompts. Each is read on its own, and must hold its entities whole."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from ...core.entities import Entity
from ...core.windows import Window


def sentence_windows(
    sizes: Sequence[int], sentence_starts: list[int], *, limit: int, max_words: int, reach: int
) -> list[Window]:
    """Give each sentence a window, or several if it exceeds either limit.

    A core takes at most the first half of such a window, so that a span which starts in it and
    is half a window long ends inside.

    sizes: What each word counts towards the limit.
    reach: Read this many words past the end of a sentence, where they fit.
    """
    offsets = [0, *accumulate(sizes)]

    def furthest(start: int) -> int:
        return min(bisect_right(offsets, offsets[start] + limit) - 1, start + max_words)

    windows = []
    for first, last in pairwise([*sentence_starts, len(sizes)]):
        start = core = first
        while core < last:
            if furthest(start) <= core:
                start = core
            end = max(min(furthest(start), last + reach), core + 1)
            core_end = last if end >= last else max((start + end) // 2, core + 1)
            windows.append(Window(start, end, core, core_end))
            start, core = core_end - (core_end - start) // 3, core_end
    return windows


def halve(window: Window) -> list[Window]:
    """Split a window's core in two, and read a little round each half. Empty if it is one word."""
    size = (window.core_end - window.core_start) // 2
    if not size:
        return []
    return [
        Window(max(window.start, start - size // 3), min(window.end, end + size // 2), start, end)
        for start, end in pairwise([window.core_start, window.core_start + size, window.core_end])
    ]


def with_gold(
    windows: list[Window], entities: list[Entity], n_prompts: int
) -> Iterator[tuple[Window, list[Entity]]]:
    """Pair windows with the entities inside them, and halve any that has more than prompts."""
    entities = sorted(entities, key=lambda e: (e.start, -e.end, e.label))
    starts = [entity.start for entity in entities]
    for window in windows:
        near = entities[bisect_right(starts, window.start - 1) : bisect_right(starts, window.end)]
        inside = [entity for entity in near if entity.end <= window.end]
        if len(inside) > n_prompts and (halves := halve(window)):
            yield from with_gold(halves, inside, n_prompts)
        else:
            yield window, inside[:n_prompts]
