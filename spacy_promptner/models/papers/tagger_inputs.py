"""A tagger's input: `[CLS] question [SEP] window [SEP]`, with each piece's text and gold tag."""

from collections.abc import Callable, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy
from numpy.typing import NDArray

from ...core.decoding import outermost
from ...core.windows import encoder_windows
from ...nn.surface import OPENER, SEPARATOR
from ...preprocess.tokenizer import MAX_WORD_PIECES
from ...preprocess.words import get_words, sentence_starts
from ..encoders.transformer import EncoderShim, Row, special
from ..interface import Batch
from .tags import tag_pieces


class TagRow(NamedTuple):
    """One window under one question. Its core's words are numbered through all the Docs.

    second_text: The piece from which the token type is 1.
    unannotated: The types of tags that the text may have although the gold lacks them.
    """

    question: int
    pieces: Row
    texts: list[str]
    tags: NDArray[numpy.int64]
    second_text: int
    unannotated: Sequence[int] = ()


def right_tags(row: TagRow, n_tags: int) -> NDArray[numpy.bool_]:
    """RETURNS (pieces, tags): True on the gold tag, and on those that a gold O may stand for."""
    right = row.tags[:, None] == numpy.arange(n_tags)
    for kind in row.unannotated:
        right[row.tags == 0, 1 + 3 * kind : 4 + 3 * kind] = True
    return right


def _opening(encoder: EncoderShim, question: str) -> tuple[Row, list[str]]:
    """RETURNS: The pieces in front of the text, and their spellings."""
    splitter, words = encoder.splitter, question.split()
    closing = splitter.suffix if words else []
    asked = [(piece, -1, case) for piece, case in chain(*encoder.split(words))]
    texts = [OPENER] * len(splitter.prefix) + list(chain(*splitter.spell(words)))
    return special(splitter.prefix) + asked + special(closing), texts + [SEPARATOR] * len(closing)


def room_after(encoder: EncoderShim, questions: Sequence[str]) -> int:
    """Count the pieces that the longest question leaves for the text, and refuse too few."""
    taken, longest = max((len(_opening(encoder, q)[0]), q) for q in questions)
    room = encoder.max_pieces - taken - len(encoder.splitter.suffix)
    if room < MAX_WORD_PIECES:
        raise ValueError(
            f"The question {longest[:80]!r} takes {taken} of the {encoder.max_pieces} pieces in "
            "the encoder's window, which leaves no room for text. Shorten the question, or raise "
            "the window if the encoder allows."
        )
    return room


def lay_out(
    encoder: EncoderShim,
    batch: Batch,
    questions: Sequence[str],
    place: Callable[[int], tuple[int, int]],
) -> tuple[list[TagRow], list[int]]:
    """RETURNS: The rows of the annotated Docs; the words before each Doc, and after the last.

    place: From a label's index, the question under which it is tagged and the type of its tags.
    """
    openings = [_opening(encoder, question) for question in questions]
    room, suffix = room_after(encoder, questions), encoder.splitter.suffix
    doc_words = [get_words(doc) for doc in batch.docs]
    all_words = [word.text for words in doc_words for word in words]
    pieces, texts = encoder.split(all_words), encoder.splitter.spell(all_words)
    firsts = [0, *accumulate(map(len, doc_words))]

    rows = []
    for first, words, gold, unannotated in zip(
        firsts, doc_words, batch.each_gold(), batch.each_unannotated(), strict=False
    ):
        if gold is None:
            continue
        gaps = set(map(place, unannotated.nonzero()[0].tolist()))
        sizes = [len(word) for word in pieces[first : first + len(words)]]
        offsets = [0, *accumulate(sizes)]
        spans: list[list[tuple[int, int, int]]] = [[] for _ in questions]
        for start, end, label in outermost(gold):
            question, kind = place(batch.labels.index(label))
            spans[question].append((start, end, kind))
        tags = [tag_pieces(answers, offsets) for answers in spans]
        for w in encoder_windows(sizes, sentence_starts(words), room):
            body = [
                (piece, first + i if w.core_start <= i < w.core_end else -1, case)
                for i in range(w.start, w.end)
                for piece, case in pieces[first + i]
            ] + special(suffix)
            spelled = [*chain(*texts[first + w.start : first + w.end]), *[SEPARATOR] * len(suffix)]
            for i, (head, head_texts) in enumerate(openings):
                padded = numpy.zeros(len(head) + len(body), "int64")
                inside = tags[i][offsets[w.start] : offsets[w.end]]
                padded[len(head) : len(head) + len(inside)] = inside
                second = len(head) if questions[i].strip() else len(padded)
                kinds = [kind for question, kind in gaps if question == i]
                rows.append(TagRow(i, head + body, head_texts + spelled, padded, second, kinds))
    return rows, firsts
