"""Keeping a source's labels while training on data that is not annotated for them.

Left alone, such labels fade within a few hundred updates, since nothing holds them up.
"""

from collections.abc import Collection, Sequence

import numpy
from numpy.typing import NDArray
from spacy.training import Example

from ..core.decoding import Overlap, filter_overlap
from ..models.interface import Batch
from ..preprocess.gold import align_gold
from .warm_start import Source


def complete(batch: Batch, source: Source, kept: Collection[str], overlap: Overlap) -> Batch:
    """Let the source annotate the kept labels in each Doc that is not annotated for them."""
    gaps = batch.each_unannotated()
    filled: NDArray[numpy.bool_] = gaps & [label in kept for label in batch.labels]
    completed = []
    predictions = source.nlp.pipe(doc.copy() for doc in batch.docs)
    for doc, predicted, gold, row in zip(batch.docs, predictions, batch.gold, filled, strict=True):
        found = align_gold(Example(doc, predicted), source.pipe.key)
        if gold is not None and found is not None:
            wanted = _where(batch.labels, row)
            guessed = [entity for entity in found.entities if entity.label in wanted]
            gold = list(dict.fromkeys([*gold, *filter_overlap([*gold, *guessed], overlap)]))
        completed.append(gold)
    gaps = gaps & ~filled
    return batch._replace(gold=completed, unannotated=gaps if gaps.any() else None)


def _where(labels: Sequence[str], marks: NDArray[numpy.bool_]) -> set[str]:
    return {label for label, is_marked in zip(labels, marks, strict=True) if is_marked}
