"""A tagger's input: `[CLS] question [SEP] window [SEP]`, with each piece's text and right tags."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy
from numpy.typing import NDArray

from ...core.decoding import outermost
from ...core.windows import encoder_windows, listed
from ...preprocess.batch import Batch
from ...preprocess.sequences import TYPE, WORD, Collator, Pieces, join, special, with_column
from ...preprocess.surface import OPENER, SEPARATOR
from ...preprocess.tokenizer import MAX_WORD_PIECES
from .tags import tag_pieces


class TaggerInput(NamedTuple):
    """One window under one question.

    open_types: The types of tags that the text may have although the gold lacks them.
    """

    question: int
    pieces: Pieces
    texts: list[str]
    tags: NDArray[numpy.int64]
    open_types: Sequence[int]

    def right_tags(self, n_tags: int) -> NDArray[numpy.bool_]:
        """Mark each piece's gold tag, and those that a gold O may stand for."""
        right = self.tags[:, None] == numpy.arange(n_tags)
        for kind in self.open_types:
            right[self.tags == 0, 1 + 3 * kind : 4 + 3 * kind] = True
        return right


def _opening(collator: Collator, question: str) -> tuple[Pieces, list[str]]:
    """Give the pieces in front of the text, and their spellings."""
    tokenizer, words = collator.tokenizer, question.split()
    closing = tokenizer.suffix if words else []
    asked = with_column(collator.split(words).pieces, WORD, -1)
    texts = [OPENER] * len(tokenizer.prefix) + list(chain(*tokenizer.spell(words)))
    pieces = join(special(tokenizer.prefix), asked, special(closing))
    return pieces, texts + [SEPARATOR] * len(closing)


def room_after(collator: Collator, questions: Sequence[str]) -> int:
    """Count the pieces that the longest question leaves for the text, and refuse too few."""
    taken, longest = max((len(_opening(collator, q)[0]), q) for q in questions)
    room = collator.max_pieces - taken - len(collator.tokenizer.suffix)
    if room < MAX_WORD_PIECES:
        raise ValueError(
            f"The question {longest[:80]!r} takes {taken} of the {collator.max_pieces} pieces in "
            "the encoder's window, which leaves no room for text. Shorten the question, or raise "
            "the window if the encoder allows."
        )
    return room


def lay_out(
    collator: Collator,
    batch: Batch,
    questions: Sequence[str],
    place: Callable[[int], tuple[int, int]],
) -> Iterator[TaggerInput]:
    """Yield the inputs of the annotated Docs, or in prediction of all.

    place: From a label's index, the question under which it is tagged and the type of its tags.
    """
    words, suffix = batch.words, collator.tokenizer.suffix
    openings = [_opening(collator, question) for question in questions]
    split, texts = collator.split(words.texts), collator.tokenizer.spell(words.texts)
    spans: list[list[tuple[int, int, int]]] = [[] for _ in questions]
    for gold, first in zip(batch.gold, words.bounds.tolist(), strict=False):
        for start, end, label, _ in outermost(gold or ()):
            question, kind = place(batch.labels.index(label))
            spans[question].append((first + start, first + end, kind))
    tags = [tag_pieces(answers, split.offsets) for answers in spans]

    for w in listed(encoder_windows(split.offsets, words.starts, room_after(collator, questions))):
        doc = int(numpy.searchsorted(words.bounds, w.start, "right")) - 1
        if batch.gold and batch.gold[doc] is None:
            continue
        first = int(words.bounds[doc])
        known = batch.known_labels(doc, w.start - first, w.end - first)
        unknown = set(map(place, (~known).nonzero()[0].tolist()))
        body = join(split.window(w), special(suffix))
        spelled = [*chain(*texts[w.start : w.end]), *[SEPARATOR] * len(suffix)]
        for i, (head, head_texts) in enumerate(openings):
            pieces = join(head, with_column(body, TYPE, bool(questions[i].strip())))
            inside = tags[i][split.offsets[w.start] : split.offsets[w.end]]
            padded = numpy.pad(inside, (len(head), len(suffix)))
            kinds = [kind for question, kind in unknown if question == i]
            yield TaggerInput(i, pieces, head_texts + spelled, padded, kinds)
