"""Which gold entities would still show if every predicted span were blacked out."""

import unicodedata
from collections.abc import Iterable, Sequence, Set

from spacy.tokens import Doc

from ..core.entities import Entity
from ..data.documents import document_names
from ..data.records import DOCUMENT, PLACE


def find_uncovered(doc: Doc, gold: Set[Entity], found: Set[Entity]) -> set[Entity]:
    """Give the gold entities of which a letter lies under no span. All count in `letter_offsets`.

    Labels play no part. Punctuation may show, unless the entity has nothing else.
    """
    if not (missed := gold - found):
        return set()
    letters = "".join(doc.text.split())
    is_hidden = bytearray(len(letters))
    for start, end in (part for entity in found for part in entity.parts):
        is_hidden[start:end] = b"\1" * (end - start)

    def shows(entity: Entity) -> bool:
        every = [i for start, end in entity.parts for i in range(start, end)]
        telling = [i for i in every if not unicodedata.category(letters[i]).startswith("P")]
        return not all(is_hidden[i] for i in telling or every)

    return set(filter(shows, missed))


def number_documents(docs: Iterable[Doc]) -> list[int]:
    """Number each Doc's document from 0. A Doc that names none is one itself."""
    numbers: dict[str | int, int] = {}
    names = document_names(list(docs))
    keys = (i if name is None else str(name) for i, name in enumerate(names))
    return [numbers.setdefault(key, len(numbers)) for key in keys]


def document_name(doc: Doc) -> str:
    name = doc.user_data.get(DOCUMENT)
    return str(doc.user_data.get(PLACE, "") if name is None else name)


def count_uncovered(documents: Sequence[int], uncovered: Iterable[Set[Entity]]) -> int:
    """Count the documents in which an entity shows, given each Doc's number and such entities."""
    return len({number for number, own in zip(documents, uncovered, strict=True) if own})
