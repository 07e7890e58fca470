"""Initialising a model that already holds another's weights, whose labels may differ."""

from collections.abc import Sequence
from typing import Any

import torch
from thinc.api import Model

from .encoders.transformer import EncoderShim
from .interface import Task
from .shim import Focus, TorchShim

_NEW_LABEL_LOGIT = -4.0  # or a new label would start by taking the entities of the others
# Where old labels are kept, the multiples of the usual rate for shared weights and for taught rows
_SHARED_RATE, _TAUGHT_RATE = 0.1, 3.0


def start_encoder(encoder: Model, task: Task) -> int:
    """Load the pretrained weights, unless better ones were inherited. RETURNS: The width."""
    return (encoder if task.inherits else encoder.initialize()).get_dim("nO")


def added_labels(shim: TorchShim, task: Task) -> list[int]:
    """Index the labels that join a model whose others are kept, now or at an earlier time."""
    if not (task.kept and task.source_labels):
        return []
    earlier = {task.source_labels[i] for i in shim.cfg.get("added", ())}
    return [i for i, x in enumerate(task.labels) if x in earlier or x not in task.source_labels]


def spare_inherited(model: Model, labels: Sequence[str], kept: Sequence[str]) -> None:
    """Freeze the encoder, slow the heads, and speed up the rows of labels that are not kept.

    Only a model with word tags can learn a label that way, so any other trains as usual.
    """
    shims = [shim for node in model.walk() for shim in node.shims if isinstance(shim, TorchShim)]
    if not any(getattr(shim.module, "tags", None) for shim in shims):
        return
    for shim in shims:
        if isinstance(shim, EncoderShim):
            shim.module.requires_grad_(False)
            continue
        old = shim.module.label_rows(kept)
        taught = {
            f"{layer}.{part}": [i for i, row in enumerate(rows) if row not in old[layer]]
            for layer, rows in shim.module.label_rows(labels).items()
            for part in ("weight", "bias")
        }
        shim.focus = Focus(taught, _TAUGHT_RATE, _SHARED_RATE)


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
