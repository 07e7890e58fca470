"""One sequence for each mention: in its sentence between markers, or in a question after it."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, chain
from typing import NamedTuple

from ..models.encoders.transformer import EncoderShim, Piece, Row, special
from ..models.stages import Mentions
from .words import get_words, sentence_starts

_MAX_MENTION_PIECES = 64


class Mention(NamedTuple):
    """The pieces of a mention, and those of its sentence on each side."""

    before: list[Piece]
    inside: list[Piece]
    after: list[Piece]


class MentionRow(NamedTuple):
    """A sequence, the first and last piece to read, and the piece where token type 1 starts."""

    pieces: Row
    read: tuple[int, int]
    second_text: int


def in_context(encoder: EncoderShim, mentions: Mentions, context: int) -> Iterator[Mention]:
    """Yield each mention with up to `context` pieces on each side. A long one keeps its ends."""
    most = min(_MAX_MENTION_PIECES, encoder.max_pieces // 4)
    texts = [
        (get_words(d), s) for d, s in zip(mentions.docs, mentions.spans, strict=True) if len(s)
    ]
    all_pieces = iter(encoder.split([word.text for words, _ in texts for word in words]))
    for words, spans in texts:
        split = [next(all_pieces) for _ in words]
        pieces, offsets = list(chain(*split)), [0, *accumulate(map(len, split))]
        bounds = [offsets[word] for word in (*sentence_starts(words), len(words))]
        for start, end in spans.tolist():
            first, last = offsets[start], offsets[end]
            opening = max(bounds[bisect_right(bounds, first) - 1], first - context)
            closing = min(bounds[bisect_right(bounds, last - 1)], last + context)
            if last - first > most:
                inside = pieces[first : first + most // 2] + pieces[last - most // 2 : last]
            else:
                inside = pieces[first:last]
            yield Mention(pieces[opening:first], inside, pieces[last:closing])


def marked(encoder: EncoderShim, mention: Mention, markers: list[int]) -> MentionRow:
    """[CLS] before <open> mention <close> after [SEP]"""
    prefix, suffix = special(encoder.splitter.prefix), special(encoder.splitter.suffix)
    spare = encoder.max_pieces - len(prefix) - len(suffix) - len(mention.inside) - len(markers)
    before, after = _share(mention, spare)
    head = prefix + _text(before)
    inside = special(markers[:1]) + _text(mention.inside) + special(markers[1:])
    row = head + inside + _text(after) + suffix
    return MentionRow(row, (len(head), len(head) + len(inside) - 1), len(row))


def asked(encoder: EncoderShim, mention: Mention, question: tuple[Row, Row]) -> MentionRow:
    """[CLS] sentence [SEP] What is mention ? [SEP]. The sentence gives way, never the question."""
    splitter, inside = encoder.splitter, _text(mention.inside)
    tail = question[0] + inside + question[1] + special(splitter.suffix)
    taken = len(splitter.prefix) + len(inside) + len(splitter.middle) + len(tail)
    before, after = _share(mention, encoder.max_pieces - taken)
    head = special(splitter.prefix) + _text(before) + inside + _text(after)
    head += special(splitter.middle)
    return MentionRow(head + tail, (0, 0), len(head))


def split_question(encoder: EncoderShim, question: str) -> tuple[Row, Row]:
    """RETURNS: The pieces on each side of the `{}`. They must leave room for the mention."""
    first, second = (
        [(piece, -1, case) for piece, case in chain(*encoder.split(part.split()))]
        for part in question.split("{}")
    )
    splitter = encoder.splitter
    taken = len(first + second) + len(splitter.prefix + splitter.middle + splitter.suffix)
    if taken > encoder.max_pieces // 2:
        raise ValueError(
            f"The question {question[:80]!r} takes {taken} of the {encoder.max_pieces} pieces in "
            "the encoder's window, and may take half. Shorten the question, or raise the window "
            "if the encoder allows."
        )
    return first, second


def _share(mention: Mention, spare: int) -> tuple[list[Piece], list[Piece]]:
    """Keep the context that is nearest to the mention, evenly where both sides have enough."""
    before, _, after = mention
    n_before = min(len(before), max(spare // 2, spare - len(after)))
    return before[len(before) - n_before :], after[: spare - n_before]


def _text(pieces: list[Piece]) -> Row:
    return [(piece, 0, case) for piece, case in pieces]
