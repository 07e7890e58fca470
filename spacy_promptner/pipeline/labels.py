"""The labels that a component starts training with."""

import warnings
from collections.abc import Sequence

from ..core.entities import UNTYPED, locates_only
from ..core.label_mask import check_known
from ..data.stats.counts import CorpusStats


def inherited_labels(source_labels: Sequence[str], stats: CorpusStats) -> list[str]:
    """A source's label stays if the data has it or names it, or is not annotated for it."""
    return [
        label
        for label in source_labels
        if label in stats.labels
        or (label != UNTYPED and (label in stats.declared or stats.hidden_share(label)))
    ]


def unseen_labels(source_labels: Sequence[str], stats: CorpusStats) -> list[str]:
    """The source's labels that the data cannot teach, for want of annotation.

    A few examples do not hold a label up among many Docs that are not annotated for it.
    """
    return [
        label
        for label in source_labels
        if label != UNTYPED and stats.hidden_share(label) > (0.5 if label in stats.labels else 0)
    ]


def kept_labels(
    name: str, labels: Sequence[str], source_labels: Sequence[str], stats: CorpusStats
) -> list[str]:
    """Give the source's labels that are to stay as they are, while the others are learned."""
    kept = unseen_labels(source_labels, stats)
    if set(kept) >= set(stats.labels):  # as when three corpora have a label each
        kept = [label for label in kept if label not in stats.labels]
    if kept and (bare := [x for x in labels if x not in (*source_labels, *stats.labels)]):
        raise ValueError(
            f"'{name}' is to add {bare}, of which the training data has no example. Add texts "
            "that have some, or leave the label out."
        )
    return kept


def choose_labels(
    name: str, given: Sequence[str], source_labels: Sequence[str], stats: CorpusStats
) -> list[str]:
    """Join the source's labels that stay, those that the user has `given`, and the data's."""
    inherited = inherited_labels(source_labels, stats) if stats.labels else source_labels
    labels = list(dict.fromkeys([*inherited, *given, *sorted(stats.labels)]))
    check_known(stats.declared, labels)
    if UNTYPED in labels and not locates_only(labels):
        raise ValueError(
            f"'{name}' is given the labels {labels}, but '{UNTYPED}' spans cannot be mixed with "
            "typed ones. Train on them first, and then start from that model with --from."
        )
    if dropped := [label for label in source_labels if label not in (*labels, UNTYPED)]:
        warnings.warn(
            f"'{name}' drops the source's labels {dropped}, which the data does not have. If it "
            "is just not annotated for them, name those that it covers with --annotated-labels.",
            stacklevel=2,
        )
    absent = stats.declared.intersection(source_labels).difference(stats.labels)
    if fading := sorted(label for label in absent if not stats.hidden_share(label)):
        warnings.warn(
            f"'{name}' will unlearn {fading}: the data is said to be annotated for them, and has "
            "no example. To keep them, leave them out of --annotated-labels.",
            stacklevel=2,
        )
    return labels
