"""Initialising a model that already holds another's weights, whose labels may differ."""

from typing import Any

import torch
from thinc.api import Model

from .interface import Task
from .wrapper import TorchShim

_NEW_LABEL_LOGIT = -4.0  # or a new label would start by taking the entities of the others


def start_encoder(encoder: Model, task: Task) -> int:
    """Load the pretrained weights, unless better ones were inherited. RETURNS: The width."""
    return (encoder if task.inherits else encoder.initialize()).get_dim("nO")


@torch.no_grad()
def build_head(shim: TorchShim, sizes: dict[str, Any], task: Task) -> None:
    """Build new layers. Give them any inherited weights, but for the rows of new labels.

    A module's `label_rows` names its layers that depend on the labels, and each of their outputs.
    """
    source = shim.module
    shim.build(sizes)
    if task.source_labels is None:
        return
    state, fresh = source.state_dict(), shim.module.state_dict()
    source_rows = source.label_rows(task.source_labels)
    for layer, rows in shim.module.label_rows(task.labels).items():
        places = {row: i for i, row in enumerate(source_rows[layer])}
        shared = [i for i, row in enumerate(rows) if row in places]
        if set(task.labels) & set(task.source_labels) and not layer.startswith("tags"):
            fresh[f"{layer}.bias"] += _NEW_LABEL_LOGIT
        for name in (f"{layer}.weight", f"{layer}.bias"):
            fresh[name][shared] = state[name][[places[rows[i]] for i in shared]]
            state[name] = fresh[name]
    shim.module.load_state_dict(state)
