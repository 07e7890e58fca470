"""The one loop over a default network's entry points. It imports no torch.

A Doc of any length goes through each entry point a bounded part at a time, so memory holds little
but the word states. A runner does the arithmetic.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, Protocol

import numpy
from numpy.typing import NDArray
from spacy.training import minibatch_by_words

from ..core.decoding import Candidates, Spans
from ..core.discontinuous import best_gaps
from ..preprocess.sequences import Collator, SentenceBatch
from ..preprocess.span_windows import WINDOW_WORDS, WindowBatch, doc_windows
from ..preprocess.surface import spell
from ..preprocess.words import Words
from ..util.memory import release_freed_memory
from .interface import Array

MENTIONS_AT_ONCE = 2000
_LONG_DOC, _TIDY_EVERY = 50_000, 16  # words, batches


class EncoderRunner(Protocol):
    @property
    def collator(self) -> Collator: ...

    def zeros(self, *shape: int) -> Array: ...

    def encode(self, batches: Iterable[SentenceBatch]) -> Iterator[tuple[SentenceBatch, Array]]:
        """Yield each batch with the (words, width) states of its words."""


class Runner(Protocol):
    @property
    def stretch_words(self) -> int:
        """How many words' features to make in one call."""

    @property
    def scale(self) -> float:
        """The size of its batches, as a multiple of that on a CPU."""

    def zeros(self, *shape: int) -> Array: ...

    def take(self, rows: Array, index: NDArray[numpy.int64]) -> Array:
        """Give `rows[index]`."""

    def run_each(
        self, entry_point: str, calls: Iterable[tuple[Any, Sequence[Any]]]
    ) -> Iterator[tuple[Any, Any]]:
        """Call an entry point on each key's arrays, and yield the key with the runner's own."""

    def numpy(self, array: Array) -> NDArray: ...


def encode(runner: EncoderRunner, words: Words) -> Array:
    """Give each word its state."""
    states = runner.zeros(len(words), runner.collator.width)
    for batch, encoded in runner.encode(_tidily(runner.collator.sentences(words), words)):
        states[batch.places] = encoded
    return states


def add_word_features(
    runner: Runner, states: Array, words: Words, *, n_tagged: int, in_place: bool
) -> tuple[Array, Array]:
    """Read whole sentences, and give the words' new states and the logits of their tags.

    n_tagged: The number of labels; or 0, to hold no tags.
    in_place: Write over the states, so that a long Doc's are not held twice.
    """
    sentences = (
        range(cut, min(cut + WINDOW_WORDS, end))
        for start, end in pairwise([*words.starts.tolist(), len(words)])
        for cut in range(start, end, WINDOW_WORDS)
    )
    features = states if in_place else runner.zeros(*states.shape)
    tags = runner.zeros(len(states), 3, n_tagged)

    def calls() -> Iterator[tuple[slice, Sequence[Any]]]:
        for stretch in minibatch_by_words(sentences, runner.stretch_words):
            part = slice(stretch[0].start, stretch[-1].stop)
            spellings = spell(words.texts[part], list(map(len, stretch)))
            yield part, (states[part], words.whitespace[part], *spellings)

    for part, (own, logits) in runner.run_each("word_features", calls()):
        features[part], tags[part] = own, logits[..., :n_tagged]
    return features, tags


def score_windows(
    runner: Runner, states: Array, words: Words, *, reach: int, floor: float, n_scores: int
) -> Candidates:
    """Find the spans of each Doc that have a score above the floor."""
    batches = _tidily(doc_windows(words, reach, runner.scale), words)
    calls = ((batch, (runner.take(states, batch.places), *batch.inputs)) for batch in batches)
    return gather(runner, runner.run_each("score_windows", calls), floor=floor, n_scores=n_scores)


def gather(
    runner: Runner, found: Iterable[tuple[WindowBatch, Any]], *, floor: float, n_scores: int
) -> Candidates:
    """Number the spans that were `Found` in each batch of windows through all the words."""
    pieces = [Candidates(numpy.zeros((0, 2), "int64"), numpy.zeros((0, n_scores), "float32"))]
    for batch, arrays in found:
        ends, scores, mask, *gap_logits = map(runner.numpy, arrays)
        kept = mask & (scores.max(-1) > floor)
        spans = batch.places[kept.nonzero()[0][:, None], ends[kept]] + [0, 1]
        gaps, scores = None, scores[kept]
        if gap_logits:
            gaps, chances = best_gaps(gap_logits[0][kept], spans[:, 1] - spans[:, 0])
            scores = scores * chances[:, None]
        pieces.append(Candidates(spans, scores, gaps=gaps))
    return Candidates.join(pieces)


def classify(runner: Runner, states: Array, spans: Spans, n_labels: int) -> NDArray[numpy.float32]:
    """Give each span its probability of each label."""
    scores = numpy.zeros((len(spans), n_labels), "float32")
    parts = (slice(i, i + MENTIONS_AT_ONCE) for i in range(0, len(spans), MENTIONS_AT_ONCE))
    for part, found in runner.run_each("classify", ((x, (states, spans[x])) for x in parts)):
        scores[part] = runner.numpy(found)
    return scores


def _tidily(batches: Iterable[Any], words: Words) -> Iterator[Any]:
    """In a long Doc, give back the memory that the batches so far have freed."""
    for i, batch in enumerate(batches):
        if len(words) > _LONG_DOC and not i % _TIDY_EVERY:
            release_freed_memory()
        yield batch
