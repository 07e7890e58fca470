"""Nested named entities for spaCy. The components need no import: entry points register them."""

from spacy.tokens import Span

from .annotate.datasets import annotate_dataset
from .api.distilling import distill
from .api.evaluating import evaluate
from .api.exporting import export
from .api.reading import read_corpus
from .api.training import train
from .core.offsets import entity_offsets
from .core.parts import entity_parts
from .data.formats import formats
from .data.records import Mention, Record
from .data.source import Source
from .pipeline.nesting import entity_children, entity_parent
from .pipeline.results import entity_score, spans_to_json
from .pipeline.retokenizing import follow_retokenizing

__all__ = [
    "Mention",
    "Record",
    "Source",
    "annotate_dataset",
    "distill",
    "evaluate",
    "export",
    "formats",
    "read_corpus",
    "spans_to_json",
    "train",
]

for _getter in (entity_score, entity_parent, entity_children, entity_parts, entity_offsets):
    if not Span.has_extension(_getter.__name__):
        Span.set_extension(_getter.__name__, getter=_getter)
follow_retokenizing()
