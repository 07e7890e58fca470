"""Giving new heads the weights of trained ones, whose labels may differ."""

from collections.abc import Sequence
from typing import Any

_NEW_LABEL_LOGIT = -4.0  # or a new label would start by taking the entities of the others


def inherit(heads: Any, source: Any, labels: Sequence[int], source_labels: Sequence[int]) -> None:
    """Copy all weights but the rows of new labels.

    A module's `label_rows` names its layers that depend on the labels. Their rows that belong to
    no label, such as nil's, come first.

    labels, source_labels: Where each of the labels that both have is in each.
    """
    state, fresh = ({x: w.cpu() for x, w in y.state_dict().items()} for y in (source, heads))
    for layer, rows in heads.label_rows().items():
        new, old = (
            [*range(rows.min()), *own[list(shared)].flatten().tolist()]
            for own, shared in ((rows, labels), (source.label_rows()[layer], source_labels))
        )
        if labels and not layer.startswith("tags"):
            fresh[f"{layer}.bias"] += _NEW_LABEL_LOGIT
        for name in (f"{layer}.weight", f"{layer}.bias"):
            fresh[name][new] = state[name][old]
            state[name] = fresh[name]
    heads.load_state_dict(fresh | state)
