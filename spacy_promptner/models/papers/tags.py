"""BIOE tags. Tag 0 is O, and type t has B, I and E at 1 + 3t, 2 + 3t and 3 + 3t."""

from collections.abc import Iterable, Sequence

import numpy
from numpy.typing import NDArray

from ...core.decoding import Candidates, as_spans


def n_tags(n_types: int) -> int:
    return 1 + 3 * n_types


def tag_pieces(spans: Iterable[tuple[int, int, int]], offsets: Sequence[int]) -> NDArray:
    """Tag each piece of a text. A mention of one piece is just B.

    spans: The start, end and type of mentions that do not overlap, in words.
    offsets: The pieces before each word, and after the last.
    """
    tags = numpy.zeros(offsets[-1], "int64")
    for start, end, kind in spans:
        first, last, opening = offsets[start], offsets[end] - 1, 1 + 3 * kind
        tags[first:last] = opening + 1
        tags[last] = opening + 2
        tags[first] = opening
    return tags


def read_tags(probabilities: NDArray[numpy.float32]) -> Candidates:
    """Decode a text. B opens a span, I or E of its type extends it, and any other tag closes it.

    A span's score is its least sure step: its B, each word that extends it, and its stop.

    probabilities (questions, words, tags): Those of each word's first piece. There is either one
        question, or one for each type, and then the first that claims a word wins it.
    """
    n_questions, n_words, width = probabilities.shape
    per_question = width // 3
    best = probabilities.argmax(-1)
    question = (best > 0).argmax(0)
    tags = best[question, numpy.arange(n_words)]
    kinds = numpy.where(tags > 0, question * per_question + (tags - 1) // 3, -1).tolist()
    opens = (tags % 3 == 1).tolist()

    starts = [word for word in range(n_words) if opens[word]]
    scores = numpy.zeros((len(starts), n_questions * per_question), "float32")
    spans = []
    for i, start in enumerate(starts):
        end = start + 1
        while end < n_words and kinds[end] == kinds[start] and not opens[end]:
            end += 1
        row, tag = probabilities[question[start]], tags[start]
        extends = row[start + 1 : end + 1, tag + 1 : tag + 3].sum(-1)
        # A word that another type has won may be sure to extend this span too.
        free = end < n_words and (tags[end] == 0 or question[end] == question[start])
        stops = [1 - extends[-1]] if free else []
        scores[i, kinds[start]] = min([row[start, tag], *extends[: end - start - 1], *stops])
        spans.append((start, end))
    return Candidates(as_spans(spans), scores)
