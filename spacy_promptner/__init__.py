"""Nested named entities for spaCy. Entry points register everything: nothing to import."""

from .annotate.datasets import annotate_dataset
from .data.formats import formats
from .data.records import Record
from .data.source import Source

__all__ = ["Record", "Source", "annotate_dataset", "formats"]
