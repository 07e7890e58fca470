"""Initialising a model that already holds another's weights, whose labels may differ."""

from collections.abc import Sequence
from typing import Any

from thinc.api import Model

from .encoders.transformer import EncoderShim
from .interface import Task
from .shim import RowRates, TorchShim

_NEW_LABEL_LOGIT = -4.0  # or a new label would start by taking the entities of the others
# Where old labels are kept, the multiples of the usual rate for shared weights and for taught rows
_SHARED_RATE, _TAUGHT_RATE = 0.1, 3.0


def start_encoder(encoder: Model, task: Task) -> int:
    """Load the pretrained weights, unless better ones were inherited, and give the width."""
    return (encoder if task.inherits else encoder.initialize()).get_dim("nO")


def added_labels(shim: TorchShim, task: Task) -> list[int]:
    """Index the labels that join a model whose others are kept, now or at an earlier time."""
    if not (task.kept and task.source_labels):
        return []
    earlier = {task.source_labels[i] for i in shim.cfg["added"]}
    return [i for i, x in enumerate(task.labels) if x in earlier or x not in task.source_labels]


def protect_kept(model: Model, labels: Sequence[str], kept: Sequence[str]) -> None:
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
        taught = [i for i, label in enumerate(labels) if label not in kept]
        rows = {
            f"{layer}.{part}": by_label[taught].flatten().tolist()
            for layer, by_label in shim.module.label_rows().items()
            for part in ("weight", "bias")
        }
        shim.row_rates = RowRates(rows, _TAUGHT_RATE, _SHARED_RATE)


def build_head(shim: TorchShim, sizes: dict[str, Any], task: Task) -> None:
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
    shim.module.load_state_dict(state)
