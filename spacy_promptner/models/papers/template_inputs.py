"""A Doc as template prompts read it: its pieces, its windows, and the gold in each."""

from bisect import bisect_right
from itertools import chain
from typing import NamedTuple, cast

from spacy.tokens import Doc
from thinc.api import Model

from ...core.entities import Entity
from ...core.windows import Window
from ...preprocess.words import get_words, sentence_starts
from ..encoders.transformer import EncoderShim, Piece
from .prompted import Passage, PromptedEncoder
from .template_windows import sentence_windows, with_gold

UNTAUGHT = (
    "fit in no window of the template prompts and are not learned{samples}. They cross a sentence "
    "boundary, or lie in a sentence that is too long or has more entities than prompts. Set the "
    "Docs' sentences and the corpus's gold_preproc = true; raise prompts, max_words or the "
    "encoder's window; or use the default preset."
)


class Text(NamedTuple):
    """Each word's pieces; the words that open sentences, and then the end; the first windows."""

    pieces: list[list[Piece]]
    bounds: list[int]
    windows: list[Window]

    def stops_at(self, end: int) -> bool:
        return self.bounds[bisect_right(self.bounds, end) - 1] == end

    def passage(self, window: Window, context: int) -> Passage:
        before, after = window.start, window.end
        if context:
            before = self.bounds[max(bisect_right(self.bounds, before) - 1 - context, 0)]
            last = bisect_right(self.bounds, after - 1) + context
            after = self.bounds[min(last, len(self.bounds) - 1)]
        # No encoder has room for more context, and a sentence may be of any length.
        before, after = max(before, window.start - 512), min(after, window.end + 512)
        return Passage(
            self.pieces[window.start : window.end],
            list(chain(*self.pieces[before : window.start])),
            list(chain(*self.pieces[window.end : after])),
        )


def encoder_of(model: Model) -> PromptedEncoder:
    shim = cast(EncoderShim, model.layers[0].shims[0])
    return PromptedEncoder(shim, list(model.attrs["front"]), model.attrs["settings"].one_way_mask)


def cut_text(model: Model, doc: Doc) -> Text:
    encoder, words = encoder_of(model), get_words(doc)
    pieces = encoder.shim.split([word.text for word in words])
    starts = sentence_starts(words)
    windows = sentence_windows(
        [len(word) for word in pieces],
        starts,
        limit=encoder.room,
        max_words=model.attrs["settings"].max_words or model.attrs["words_seen"] or encoder.room,
        reach=model.attrs["reach"],
    )
    return Text(pieces, [*starts, len(words)], windows)


def lessons_in(
    model: Model, text: Text, entities: list[Entity]
) -> tuple[list[tuple[Window, list[Entity]]], list[Entity]]:
    """RETURNS: The training windows with their gold, and the gold that is in none."""
    lessons = list(with_gold(text.windows, entities, model.shims[0].cfg["prompts"]))
    return lessons, sorted(set(entities).difference(*(gold for _, gold in lessons)))
