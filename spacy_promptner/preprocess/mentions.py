"""Each mention with the pieces round it, for a classifier that reads a sequence for each."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from ..core.decoding import Spans
from .sequences import WORD, Collator, Pieces, join, with_column
from .words import Words

_MAX_MENTION_PIECES = 64


class MentionInContext(NamedTuple):
    """The pieces of a mention, and those of its sentence on each side."""

    before: Pieces
    inside: Pieces
    after: Pieces


def in_context(
    collator: Collator, words: Words, spans: Spans, context: int
) -> Iterator[MentionInContext]:
    """Yield each mention with up to `context` pieces on each side. A long one keeps its ends."""
    most = min(_MAX_MENTION_PIECES, collator.max_pieces // 4)
    pieces, offsets = collator.split(words.texts)
    pieces = with_column(pieces, WORD, 0)  # so that equal mentions have equal sequences
    bounds = [offsets[word] for word in (*words.starts.tolist(), len(words))]
    for start, end in spans.tolist():
        first, last = offsets[start], offsets[end]
        opening = max(bounds[bisect_right(bounds, first) - 1], first - context)
        closing = min(bounds[bisect_right(bounds, last - 1)], last + context)
        inside = pieces[first:last]
        if len(inside) > most:
            inside = join(inside[: most // 2], inside[len(inside) - most // 2 :])
        yield MentionInContext(pieces[opening:first], inside, pieces[last:closing])
