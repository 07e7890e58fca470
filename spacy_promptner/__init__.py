"""Nested named entities for spaCy. Entry points register everything: nothing to import."""

from spacy.tokens import Span

from .annotate.datasets import annotate_dataset
from .core.offsets import entity_offsets
from .core.parts import entity_parts
from .data.formats import formats
from .data.records import Mention, Record
from .data.source import Source
from .pipeline.nesting import entity_children, entity_parent
from .pipeline.results import entity_score, spans_to_json
from .pipeline.retokenizing import follow_retokenizing

__all__ = ["Mention", "Record", "Source", "annotate_dataset", "formats", "spans_to_json"]

for _getter in (entity_score, entity_parent, entity_children, entity_parts, entity_offsets):
    if not Span.has_extension(_getter.__name__):
        Span.set_extension(_getter.__name__, getter=_getter)
follow_retokenizing()
