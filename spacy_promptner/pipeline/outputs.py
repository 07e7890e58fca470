"""Where any spaCy pipeline puts its entities."""

from typing import NamedTuple

from spacy.tokens import Doc

from ..core.entities import Entity
from ..core.offsets import entity_offsets, exact_entities


class Output(NamedTuple):
    """key: That of a span group, or "ents". is_open: Other texts may show more labels."""

    key: str
    labels: list[str]
    is_open: bool = False

    def entities(self, doc: Doc) -> list[Entity]:
        """Give one for each span there, whatever its label. Offsets count characters."""
        if self.key == "ents":
            return [Entity(*entity_offsets(span), span.label_) for span in doc.ents]
        return exact_entities(doc, self.key)
