"""What one corpus holds, counted for `debug-data`."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..core.entities import Entity, depths, overlapping
from ..preprocess.gold import Survey, align_gold
from ..preprocess.words import get_words, sentence_starts
from .corpus import PLACE, retokenized, to_example
from .log import Tally, quote

Words = tuple[str, ...]


@dataclass
class Text:
    place: str
    words: Words
    entities: list[Entity]


@dataclass
class Profile:
    """Offsets and lengths count the corpus's own words.

    misaligned: Spans that training cannot learn. unreachable: Those that it can, on the
        corpus's tokens, but that the tokenizer would not give in raw text.
    """

    survey: Survey
    texts: list[Text] = field(default_factory=list)
    sentences: dict[Words, list[str]] = field(default_factory=lambda: defaultdict(list))
    lengths: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    depths: Counter[int] = field(default_factory=Counter)
    n_nested: int = 0
    inside_own_label: Tally = field(default_factory=Tally)
    crossing: Tally = field(default_factory=Tally)
    relabelled: Tally = field(default_factory=Tally)
    misaligned: Tally = field(default_factory=Tally)
    blank: Tally = field(default_factory=Tally)
    unreachable: Tally = field(default_factory=Tally)

    @property
    def n_entities(self) -> int:
        return self.depths.total()

    def add(self, nlp: Language, doc: Doc) -> None:
        key, place = self.survey.spans_key, str(doc.user_data[PLACE])
        self.survey.add(Example(doc, doc))
        own = align_gold(Example(doc, doc), key)
        if own is None:
            return
        example, tally = to_example(nlp, doc), self.misaligned
        if doc.has_unknown_spaces:
            example, tally = retokenized(nlp, doc), self.unreachable
        for span in (align_gold(example, key) or own).misaligned:
            (tally if span.text.strip() else self.blank).add(f"{place}: {quote(span.text)}")
        words = get_words(doc)
        text = Text(place, tuple(word.text for word in words), own.entities)
        self.texts.append(text)
        is_one = doc.has_unknown_spaces and not doc.has_annotation("SENT_START")
        starts = [0] if is_one else sentence_starts(words)
        for start, end in zip(starts, [*starts[1:], len(words)], strict=False):
            self.sentences[text.words[start:end]].append(place)
        self._add_entities(text)

    def _add_entities(self, text: Text) -> None:
        for entity, depth in depths(text.entities, text.entities).items():
            self.lengths[entity.label].append(entity.end - entity.start)
            self.depths[depth] += 1
        nested: set[Entity] = set()
        for outer, inner in overlapping(text.entities):
            nested.update((outer, inner))
            shown = f"{text.place}: {quote(' '.join(text.words[inner.start : inner.end][:20]))}"
            if outer[:2] == inner[:2]:
                self.relabelled.add(shown)
            elif inner.end > outer.end:
                self.crossing.add(shown)
            elif outer.label == inner.label:
                self.inside_own_label.add(shown)
        self.n_nested += len(nested)
