"""What training reads from its examples: the words, the gold on them, and the sentences' keys."""

from collections.abc import Iterable
from functools import cached_property
from itertools import count
from typing import NamedTuple
from weakref import WeakValueDictionary

from spacy.attrs import ORTH
from spacy.tokens import Span
from spacy.training import Example

from ..core.entities import UNTYPED, Entity
from ..core.parts import check_parts, read_entities
from .fingerprints import sentence_keys
from .words import Words, letter_offsets, read_words, word_offsets


class AlignedGold(NamedTuple):
    """The distinct entities that fit the words, and the spans that cut a word or have none."""

    entities: list[Entity]
    misaligned: list[Span]


class PreparedExample(Example):
    """An example whose reference will not change, so that its gold and keys are found once.

    `nlp.update` hands a pipe plain Examples, each with a copy of the predicted Doc, which another
    component may then change. So this one is found by its reference, for as long as it lives, and
    its gold holds only for the tokens that it was aligned to.
    """

    def __init__(self, example: Example) -> None:
        super().__init__(example.predicted, example.reference)
        self._gold: dict[str, tuple[bytes, AlignedGold | None]] = {}
        _PREPARED[id(self.reference)] = self

    @cached_property
    def keys(self) -> tuple[bytes, ...]:
        return tuple(sentence_keys([self.reference]))

    def gold_of(self, example: Example, spans_key: str) -> AlignedGold | None:
        """Align an example that has this one's reference, unless that has been done."""
        tokens, known = example.predicted.to_array(ORTH).tobytes(), self._gold.get(spans_key)
        if known is None or known[0] != tokens:
            known = self._gold[spans_key] = tokens, _align(example, spans_key)
        gold = known[1]
        return gold and AlignedGold(gold.entities.copy(), gold.misaligned.copy())


_PREPARED: WeakValueDictionary[int, PreparedExample] = WeakValueDictionary()


def prepare(examples: Iterable[Example]) -> list[Example]:
    return [x if isinstance(x, PreparedExample) else PreparedExample(x) for x in examples]


def _prepared(example: Example) -> PreparedExample | None:
    found = _PREPARED.get(id(example.reference))
    return found if found is not None and found.reference is example.reference else None


def words_of(examples: Iterable[Example]) -> Words:
    """Read the predicted Docs afresh, which is as quick as checking that they have not changed."""
    return read_words(*(example.predicted for example in examples))


def keys_of(examples: Iterable[Example]) -> set[bytes]:
    """Give the `sentence_keys` of the references."""
    keys: set[bytes] = set()
    plain = []
    for example in examples:
        if (prepared := _prepared(example)) is None:
            plain.append(example.reference)
        else:
            keys.update(prepared.keys)
    return keys | sentence_keys(plain)


def align_gold(example: Example, spans_key: str) -> AlignedGold | None:
    """Find the gold among the predicted words. A reference without the key is unannotated."""
    prepared = _prepared(example)
    return _align(example, spans_key) if prepared is None else prepared.gold_of(example, spans_key)


def _align(example: Example, spans_key: str) -> AlignedGold | None:
    reference = example.reference
    check_parts(reference, spans_key)
    if spans_key not in reference.spans:
        return None
    offsets, theirs = word_offsets(example.predicted), letter_offsets(reference)
    if offsets[-1] != theirs[-1]:
        raise ValueError(
            f"An example's two Docs differ in more than whitespace: {reference.text[:80]!r} and "
            f"{example.predicted.text[:80]!r}. Build both from the same text."
        )
    word_at = dict(zip(offsets, count()))
    lettered = (x.moved(theirs.__getitem__) for x in read_entities(reference, spans_key))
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
