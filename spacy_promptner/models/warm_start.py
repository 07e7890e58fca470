"""Initialising a model that already holds another's weights, whose labels may differ."""

from typing import TYPE_CHECKING, Any

from thinc.api import Model

from .interface import Task

if TYPE_CHECKING:
    from .shim import TorchShim

_NEW_LABEL_LOGIT = -4.0  # or a new label would start by taking the entities of the others


def start_encoder(encoder: Model, task: Task) -> int:
    """Load the pretrained weights, unless better ones were inherited, and give the width."""
    return (encoder if task.inherits else encoder.initialize()).get_dim("nO")


def build_head(shim: "TorchShim", sizes: dict[str, Any], task: Task) -> None:
    """Build new layers. Give them any inherited weights, but for the rows of new labels.

    A module's `label_rows` names its layers that depend on the labels. Their rows that belong to
    no label, such as nil's, come first.
    """
    source = shim.module
    shim.build(sizes)
    if task.source_labels is None:
        return
    state, fresh = source.state_dict(), shim.module.state_dict()
    shared = [label for label in task.labels if label in task.source_labels]
    for layer, rows in shim.module.label_rows().items():
        new, old = (
            [*range(rows.min()), *own[list(map(labels.index, shared))].flatten().tolist()]
            for own, labels in (
                (rows, task.labels),
                (source.label_rows()[layer], task.source_labels),
            )
        )
        if shared and not layer.startswith("tags"):
            fresh[f"{layer}.bias"] += _NEW_LABEL_LOGIT
        for name in (f"{layer}.weight", f"{layer}.bias"):
            fresh[name][new] = state[name][old]
            state[name] = fresh[name]
    shim.module.load_state_dict(fresh | state)
