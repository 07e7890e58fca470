"""Word states in the padded windows that the span proposer reads."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..core.decoding import Candidates
from ..core.grouping import batch_by_size
from ..core.windows import Window, span_windows
from ..nn.inputs import Words
from ..nn.word_tags import WordTags

WINDOW_WORDS = 256
_BATCH_WORDS = 2048

Places = list[tuple[int, Window]]
"""For each window of a batch, the index of its text and its place there."""


class Text(NamedTuple):
    """Word states (words, width), and the words that open sentences."""

    states: Tensor
    starts: list[int]


def check_tagging(weight: float) -> float:
    if weight < 0:
        raise ValueError(f"The model has tagging = {weight}. Set a weight of 0 or more.")
    return weight


def reach_for(longest_entity: int) -> int:
    """How far past its core a window must read."""
    return max(WINDOW_WORDS, 2 * longest_entity)


def to_candidates(
    found: Iterable[tuple[Places, tuple[Tensor, Tensor, Tensor]]], n_texts: int, n_labels: int
) -> list[Candidates]:
    """Gather by text each batch's (windows, spans, ...) first and last words, scores and mask."""
    spans = [[numpy.zeros((0, 2), "int64")] for _ in range(n_texts)]
    scores = [[numpy.zeros((0, n_labels), "float32")] for _ in range(n_texts)]
    for places, parts in found:
        bounds, scored, mask = (part.detach().cpu().numpy() for part in parts)
        for row, (text, window) in enumerate(places):
            spans[text].append(bounds[row, mask[row]] + [window.start, window.start + 1])
            scores[text].append(scored[row, mask[row]])
    return [
        Candidates(numpy.concatenate(bounds), numpy.concatenate(scored))
        for bounds, scored in zip(spans, scores, strict=True)
    ]


def trust_in(
    tags: WordTags | None, states: Sequence[Tensor], found: Sequence[Candidates]
) -> list[NDArray[numpy.float32]]:
    """RETURNS: Each text's (candidates, labels) `WordTags.trust`; none without an added label."""
    if tags is None or not tags.added:
        return []
    pairs = zip(states, found, strict=True)
    return [tags.trust(words).cpu().numpy()[each.spans[:, 1] - 1] for words, each in pairs]


def weigh(found: list[Candidates], trust: Sequence[NDArray[numpy.float32]]) -> list[Candidates]:
    if not trust:
        return found
    pairs = zip(found, trust, strict=True)
    return [each._replace(scores=each.scores * factors) for each, factors in pairs]


def to_windows(texts: list[Text], reach: int) -> Iterator[tuple[Places, Words]]:
    places = [
        (i, window)
        for i, text in enumerate(texts)
        for window in span_windows(len(text.states), text.starts, WINDOW_WORDS, reach)
    ]
    sizes = [window.end - window.start for _, window in places]
    numbers = [numpy.searchsorted(starts, numpy.arange(len(x)), "right") for x, starts in texts]
    for group in batch_by_size(sizes, _BATCH_WORDS, waste=WINDOW_WORDS):
        chosen = [places[i] for i in group]
        states = pad_sequence([texts[i].states[w.start : w.end] for i, w in chosen], True)
        sentences = numpy.full(states.shape[:2], -1, "int64")
        for row, (i, w) in enumerate(chosen):
            sentences[row, : w.end - w.start] = numbers[i][w.start : w.end]
        owned = torch.tensor([w.core_end - w.start for _, w in chosen], device=states.device)
        yield chosen, Words(states, torch.from_numpy(sentences).to(states.device), owned)
