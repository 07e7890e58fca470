"""A Doc as template prompts read it: its pieces, its windows, and the gold in each."""

from bisect import bisect_right
from itertools import pairwise
from typing import NamedTuple

from ...core.entities import Entity
from ...core.windows import Window
from ...preprocess.sequences import Pieces, SplitWords
from ...preprocess.words import Words
from ..interface import Stage
from .prompted import PromptedEncoder
from .template_windows import sentence_windows, with_gold

UNTAUGHT = (
    "fit in no window of the template prompts and are not learned{samples}. They cross a sentence "
    "boundary, or lie in a sentence that is too long or has more entities than prompts. Set the "
    "Docs' sentences and the corpus's gold_preproc = true; raise prompts, max_words or the "
    "encoder's window; or use the default preset."
)


class TemplateInput(NamedTuple):
    """The words' pieces; the words that open sentences, and then the end; the first windows."""

    split: SplitWords
    bounds: list[int]
    windows: list[Window]

    def stops_at(self, end: int) -> bool:
        return self.bounds[bisect_right(self.bounds, end) - 1] == end

    def sequence(self, stage: Stage, window: Window) -> Pieces:
        """Lay a window out behind the template, with the sentences round it as context."""
        before, after = window.start, window.end
        if context := stage.settings.context:
            before = self.bounds[max(bisect_right(self.bounds, before) - 1 - context, 0)]
            last = bisect_right(self.bounds, after - 1) + context
            after = self.bounds[min(last, len(self.bounds) - 1)]
        cuts = pairwise([before, window.start, window.end, after])
        return encoder_of(stage).lay_out(*(self.split.between(*pair) for pair in cuts))


def encoder_of(stage: Stage) -> PromptedEncoder:
    return PromptedEncoder(
        stage.encoder, list(stage.head.attrs["front"]), stage.settings.one_way_mask
    )


def cut_text(stage: Stage, words: Words) -> TemplateInput:
    encoder = encoder_of(stage)
    split = encoder.block.collator.split(words.texts)
    windows = sentence_windows(
        split.sizes,
        words.starts.tolist(),
        limit=encoder.room,
        max_words=stage.settings.max_words or stage.head.attrs["words_seen"] or encoder.room,
        reach=stage.head.attrs["reach"],
    )
    return TemplateInput(split, [*words.starts.tolist(), len(words)], windows)


def collate(
    stage: Stage, text: TemplateInput, entities: list[Entity]
) -> tuple[list[tuple[Window, list[Entity]]], list[Entity]]:
    """Give the training windows with their gold, and the gold that is in none."""
    windows = list(with_gold(text.windows, entities, stage.head.cfg["prompts"]))
    return windows, sorted(set(entities).difference(*(gold for _, gold in windows)))
