"""Gold spans on the predicted Doc's words."""

from typing import NamedTuple

from spacy.tokens import Span
from spacy.training import Example

from ..core.entities import UNTYPED, Entity
from ..core.parts import check_parts, read_entities
from .words import by_letters, get_words, letter_offsets


class AlignedGold(NamedTuple):
    """The distinct entities that fit the words, and the spans that cut a word or have none."""

    entities: list[Entity]
    misaligned: list[Span]


def align_gold(example: Example, spans_key: str) -> AlignedGold | None:
    """Find the gold among the predicted words. A reference without the key is unannotated."""
    reference = example.reference
    check_parts(reference, spans_key)
    if spans_key not in reference.spans:
        return None
    offsets = letter_offsets(get_words(example.predicted))
    if offsets[-1] != letter_offsets(reference)[-1]:
        raise ValueError(
            f"An example's two Docs differ in more than whitespace: {reference.text[:80]!r} and "
            f"{example.predicted.text[:80]!r}. Build both from the same text."
        )
    word_at = {offset: i for i, offset in enumerate(offsets)}
    lettered = by_letters(reference, read_entities(reference, spans_key))
    entities, misaligned = [], []
    for span, entity in zip(reference.spans[spans_key], lettered, strict=True):
        if not entity.label:
            raise ValueError(
                f"The gold span {in_context(span)} in doc.spans['{spans_key}'] has no label. "
                f"Give every span one. For a warm-up, call them all '{UNTYPED}'."
            )
        if all(start < end and {start, end} <= word_at.keys() for start, end in entity.parts):
            entities.append(entity.moved(word_at.__getitem__))
        else:
            misaligned.append(span)
    return AlignedGold(list(dict.fromkeys(entities)), misaligned)


def in_context(span: Span) -> str:
    context = span.doc[max(span.start - 3, 0) : span.end + 3]
    return f"{span.text[:60]!r} in {context.text[:120]!r}"
