"""One model's answers on one text, beside its gold."""

from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property

from spacy.tokens import Doc

from ..core.entities import Entity
from .coverage import find_uncovered
from .errors import Error, Found, find_errors


@dataclass
class Answers:
    """Every table and list of a report is counted from these. They count in `letter_offsets`.

    doc: The one that holds the gold.
    found: What the model finds in its raw text, as far as the gold can judge that.
    """

    doc: Doc
    gold: Set[Entity]
    found: Found

    @cached_property
    def errors(self) -> list[Error]:
        return find_errors(self.gold, self.found)

    @cached_property
    def uncovered(self) -> set[Entity]:
        return find_uncovered(self.doc, self.gold, self.found.keys())
