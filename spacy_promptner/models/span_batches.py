"""Word states in the padded windows that the span proposer reads."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..decoding import Candidates
from ..entities import Entity
from ..nn.grouping import batch_by_size
from ..nn.inputs import Gold, Words
from ..nn.word_tags import WordTags
from .windows import Window, span_windows

WINDOW_WORDS = 256
_BATCH_WORDS = 2048

Places = list[tuple[int, Window]]
"""For each window of a batch, the index of its text and its place there."""


class Text(NamedTuple):
    """Word states (words, width), the words that open sentences, and any gold entities."""

    states: Tensor
    starts: list[int]
    entities: list[Entity]


def check_tagging(weight: float) -> float:
    if weight < 0:
        raise ValueError(f"The model has tagging = {weight}. Set a weight of 0 or more.")
    return weight


def reach_for(longest_entity: int) -> int:
    """How far past its core a window must read."""
    return max(WINDOW_WORDS, 2 * longest_entity)


def to_lessons(
    texts: list[Text], labels: Sequence[str], reach: int
) -> Iterator[tuple[Places, Words, Gold]]:
    """Read the texts as one document, so that even lone sentences teach where spans stop."""
    joined = _join(texts)
    if joined is None:
        return
    longest = max((entity.end - entity.start for entity in joined.entities), default=0)
    for places, words in to_windows([joined], max(reach, longest)):
        yield places, words, _gold(joined, [window for _, window in places], labels)


def tag_losses(tags: WordTags | None, texts: list[Text], labels: Sequence[str]) -> list[Tensor]:
    """RETURNS: The side task's loss, if the model has one and the texts have words."""
    joined = _join(texts)
    if tags is None or joined is None:
        return []
    entities = [(start, end - 1, labels.index(label)) for start, end, label in joined.entities]
    return [tags.loss(joined.states, entities)]


def _join(texts: list[Text]) -> Text | None:
    starts: list[int] = []
    entities: list[Entity] = []
    n_words = 0
    for text in texts:
        starts += [n_words + start for start in text.starts]
        entities += [Entity(n_words + e.start, n_words + e.end, e.label) for e in text.entities]
        n_words += len(text.states)
    return Text(torch.cat([text.states for text in texts]), starts, entities) if n_words else None


def per_entity(losses: list[Tensor], texts: list[Text]) -> Tensor | None:
    n_entities = sum(len(text.entities) for text in texts)
    return torch.stack(losses).sum() / max(n_entities, 1) if losses else None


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


def to_windows(texts: list[Text], reach: int) -> Iterator[tuple[Places, Words]]:
    places = [
        (i, window)
        for i, text in enumerate(texts)
        for window in span_windows(len(text.states), text.starts, WINDOW_WORDS, reach)
    ]
    sizes = [window.end - window.start for _, window in places]
    for group in batch_by_size(sizes, _BATCH_WORDS, waste=WINDOW_WORDS):
        chosen = [places[i] for i in group]
        states = pad_sequence([texts[i].states[w.start : w.end] for i, w in chosen], True)
        sentences = numpy.full(states.shape[:2], -1, "int64")
        for row, (i, w) in enumerate(chosen):
            numbers = [bisect_right(texts[i].starts, word) for word in range(w.start, w.end)]
            sentences[row, : len(numbers)] = numbers
        owned = torch.tensor([w.core_end - w.start for _, w in chosen], device=states.device)
        yield chosen, Words(states, torch.from_numpy(sentences).to(states.device), owned)


def _gold(text: Text, windows: list[Window], labels: Sequence[str]) -> Gold:
    owned = [[e for e in text.entities if w.core_start <= e.start < w.core_end] for w in windows]
    shape = (len(windows), max(1, *map(len, owned)))
    spans = numpy.zeros((*shape, 2), "int64")
    marks = numpy.zeros((*shape, len(labels)), "bool")
    for row, (window, entities) in enumerate(zip(windows, owned, strict=True)):
        slots: dict[tuple[int, int], int] = {}
        for start, end, label in entities:
            slot = slots.setdefault((start, end), len(slots))
            spans[row, slot] = start - window.start, end - 1 - window.start
            marks[row, slot, labels.index(label)] = True
    return Gold(*(torch.from_numpy(array).to(text.states.device) for array in (spans, marks)))
