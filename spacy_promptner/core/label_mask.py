"""Partial annotation: the labels for which a Doc's gold is complete."""

from collections.abc import Collection, Iterable, Sequence

from spacy.tokens import Doc

ANNOTATED_LABELS = "promptner.annotated_labels"
"""The key in `Doc.user_data`. A Doc without it is annotated for every label."""


def annotated_labels(doc: Doc) -> frozenset[str] | None:
    labels = doc.user_data.get(ANNOTATED_LABELS)
    if labels is None:
        return None
    if not (isinstance(labels, list | tuple | set) and all(isinstance(x, str) for x in labels)):
        raise ValueError(
            f"The Doc {doc[:12].text!r} has user_data['{ANNOTATED_LABELS}'] = {labels!r:.80}. "
            'Set a list of labels, such as ["PER"].'
        )
    return frozenset(labels)


def declare_labels(doc: Doc, labels: Sequence[str] | None) -> Doc:
    """Give a Doc its corpus's labels, unless it names its own."""
    if labels is not None and doc.user_data.get(ANNOTATED_LABELS) is None:
        doc.user_data[ANNOTATED_LABELS] = list(labels)
    return doc


def parse_labels(values: Iterable[str] | None) -> list[str] | None:
    """Read --annotated-labels, which may be repeated and may hold commas."""
    if not values:
        return None
    labels = {label.strip() for value in values for label in value.split(",")} - {""}
    if not labels:
        raise ValueError("--annotated-labels is empty. List labels with commas, as in PER,LOC.")
    return sorted(labels)


def check_known(declared: Collection[str], known: Collection[str]) -> None:
    if unknown := sorted(set(declared).difference(known)):
        raise ValueError(
            f"The data is said to be annotated for {unknown}, but the known labels are "
            f"{sorted(known)}. Spell them like these in --annotated-labels, in the corpus's "
            f"annotated_labels or in user_data['{ANNOTATED_LABELS}'], with commas between them. "
            "A new label needs examples in the training data."
        )
