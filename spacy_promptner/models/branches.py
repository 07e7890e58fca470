"""A default model as several parts: a trunk, and a branch for each addition of labels.

A branch has its own copy of the encoder's top layers and of the heads. The encoder gives every
part's word states side by side, and each part then runs as a model without branches does.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy
from thinc.api import Model

from ..core.decoding import Candidates, by_doc
from ..preprocess.batch import Batch
from .interface import Output, Task, learn_from, no_backprop, owned_labels, part_labels

Loss = Callable[[Model, Batch], tuple[Any, Sequence[Callable]]]
"""Gives one part's loss, and the callbacks of its inner layers."""
Predict = Callable[[Model, Batch], Candidates]

_DEFAULT_LAYERS = [
    ["promptner-anchored", "promptner-encoder"],
    ["promptner-encoder", "splitner", "splitner-nested-detector", "splitner-pooled-classifier"],
]


class _Part(NamedTuple):
    """heads: The `cfg` and the module of each head. number: The part whose top layers it has."""

    labels: list[str]
    heads: list[tuple[dict[str, Any], Any]]
    number: int


def run_parts(
    loss: Loss, predict: Predict, model: Model, batch: Batch, is_train: bool
) -> tuple[Output, Callable]:
    """Sum the parts' losses, or join their candidates."""
    parts = list(split_batch(model, batch, is_train))
    if is_train:
        results = [loss(model, part) for part in parts]
        callbacks = (callback for _, own in results for callback in own)
        return learn_from(sum((value for value, _ in results), 0.0), *callbacks)
    spans, scores, owners = [], [], owned_labels(model, batch.labels)
    for part in parts:
        found, owned = predict(model, part), owners[part.part]
        spans.append(found.spans)
        scores.append(numpy.zeros((len(found.spans), len(batch.labels)), "float32"))
        theirs, ours = ([labels.index(x) for x in owned] for labels in (part.labels, batch.labels))
        scores[-1][:, ours] = found.scores[:, theirs]
    joined = Candidates(numpy.concatenate(spans), numpy.concatenate(scores))
    return Output(by_doc(joined, batch.words.bounds)), no_backprop


def split_batch(model: Model, batch: Batch, is_train: bool = False) -> Iterator[Batch]:
    """Encode once, and yield a batch for each part. In training, leave out the frozen ones."""
    if len(parts := part_labels(model, batch.labels)) == 1:
        yield batch
        return
    numbers = list(range(len(parts)))
    if is_train and batch.kept:
        numbers = numbers[-1:]
    elif is_train:
        covered = {batch.labels[i] for i in batch.full_label_mask.nonzero()[1].tolist()}
        numbers = [i for i in numbers if covered.intersection(parts[i])]
    encoder: Any = _encoder(model)
    if is_train:
        encoder.shims[0].module.learners = numbers
    states, width = encoder(batch.words, is_train)[0], encoder.get_dim("nO")
    for i in numbers:
        yield batch.for_part(i, parts[i], states[:, i * width : (i + 1) * width])


def initialize_parts(initialize: Callable, model: Model, task: Task) -> None:
    """Give the labels that are not kept a new branch, if some are kept and the model can."""
    encoder = _branching_encoder(model) if task.source_labels else None
    if encoder is None or not (task.kept or encoder.module.branches):
        initialize(model, task)
        return
    heads: list[Any] = [x for node in model.walk() for x in node.shims if x is not encoder]
    outputs = part_labels(model, task.source_labels or ())
    owners = [set(own) for own in owned_labels(model, task.source_labels or ())]
    by_head = [shim.split_parts() for shim in heads]
    parts = [_Part(labels, [own[i] for own in by_head], i) for i, labels in enumerate(outputs)]

    def derive(parent: _Part, labels: list[str]) -> _Part:
        for shim, (cfg, module) in zip(heads, parent.heads, strict=True):
            shim.build(cfg, module)
        initialize(model, task._replace(labels=labels, source_labels=parent.labels))
        return _Part(labels, [(shim.cfg, shim.module) for shim in heads], parent.number)

    branches = [x for x in parts[1:] if owners[x.number].intersection(task.kept or task.labels)]
    if task.kept:
        taught = [label for label in task.labels if label not in task.kept]
        parent = max(parts, key=lambda part: len(owners[part.number].intersection(taught)))
        parts = [parts[0], *branches, derive(parent, taught)]
    else:
        parts = [derive(parts[0], list(task.labels)), *branches]
    encoder.set_branches([part.number for part in parts[1:]])
    if task.kept and set(parts[-1].labels).isdisjoint(task.source_labels or ()):
        encoder.renew_last_branch()
    for i, shim in enumerate(heads):
        shim.join_parts([(x.heads[i][0] | {"labels": x.labels}, x.heads[i][1]) for x in parts])
    model.set_dim("nO", len(task.labels), force=True)


def _branching_encoder(model: Model) -> Any:
    """Give the encoder's shim, if the model is made of default layers and its top can be copied."""
    if sorted(node.name for node in model.walk()) not in _DEFAULT_LAYERS:
        return None
    shim: Any = _encoder(model).shims[0]
    return shim if shim.can_branch() else None


def _encoder(model: Model) -> Model:
    return next(node for node in model.walk() if node.attrs.get("reads_words"))
