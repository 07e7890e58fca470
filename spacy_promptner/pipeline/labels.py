"""The labels that a component starts training with."""

import warnings
from collections.abc import Sequence

from ..coverage import check_known
from ..entities import UNTYPED, locates_only
from .targets import Survey


def inherited_labels(source_labels: Sequence[str], found: Survey) -> list[str]:
    """A source's label stays unless the data is annotated for it and has no example."""
    return [
        label
        for label in source_labels
        if label in found.labels
        or (label != UNTYPED and (label in found.declared or found.may_hide(label)))
    ]


def unseen_labels(source_labels: Sequence[str], found: Survey) -> list[str]:
    """The source's labels that the data has no example of, since it is not annotated for them."""
    hidden = (label for label in source_labels if label != UNTYPED and found.may_hide(label))
    return [label for label in hidden if label not in found.labels]


def choose_labels(
    name: str, given: Sequence[str], source_labels: Sequence[str], found: Survey
) -> list[str]:
    """given: Those that the user has listed or added."""
    inherited = inherited_labels(source_labels, found) if found.labels else source_labels
    labels = list(dict.fromkeys([*inherited, *given, *sorted(found.labels)]))
    check_known(found.declared, labels)
    if UNTYPED in labels and not locates_only(labels):
        raise ValueError(
            f"'{name}' is given the labels {labels}, but '{UNTYPED}' spans cannot be mixed with "
            "typed ones. Train on them first, and then start from that model with --from."
        )
    if dropped := [label for label in source_labels if label not in (*labels, UNTYPED)]:
        warnings.warn(
            f"'{name}' drops the source's labels {dropped}, which the data does not have. If it "
            "is just not annotated for them, keep them with --annotated-labels.",
            stacklevel=2,
        )
    return labels
