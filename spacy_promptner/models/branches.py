"""A default model as several parts: a trunk, and a branch for each addition of labels.

A branch has its own copy of the encoder's top layers and of the heads. The encoder gives every
part's word states side by side, and each part then runs as a model without branches does.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy
from thinc.api import Model

from ..core.decoding import Candidates
from ..preprocess.batch import Batch
from ..preprocess.sections import SECTION_WORDS, Section, sections
from ..util.memory import release_freed_memory
from .interface import Output, Task, finds_parts, learn_from, no_backprop, owned_labels, part_labels

Loss = Callable[[Model, Batch], tuple[Any, Sequence[Callable]]]
"""Gives one part's loss, and the callbacks of its inner layers."""
Predict = Callable[[Model, Batch], Candidates]

_DEFAULT_LAYERS = [
    ["promptner-anchored", "promptner-encoder"],
    ["promptner-encoder", "splitner", "splitner-nested-detector", "splitner-pooled-classifier"],
    ["promptner-onnx-anchored", "promptner-onnx-encoder"],
    ["promptner-onnx-encoder", "splitner", "splitner-onnx-classifier", "splitner-onnx-detector"],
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
    if is_train:
        learners = {i for i, learns in enumerate(finds_parts(model)) if learns}
        parts = split_batch(model, batch, is_train)
        results = [loss(model, x.learnable(discontinuous=x.part in learners)) for x in parts]
        callbacks = (callback for _, own in results for callback in own)
        return learn_from(model, sum((value for value, _ in results), 0.0), *callbacks)
    pieces, owners = [], owned_labels(model, batch.labels)
    for words, first, n_owned in _sections(model, batch):
        for part in split_batch(model, batch.with_words(words)):
            found, owned = predict(model, part), owners[part.part]
            found = found.take(found.spans[:, 0] < n_owned, first)
            scores = numpy.zeros((len(found.spans), len(batch.labels)), "float32")
            theirs, ours = (
                [x.index(label) for label in owned] for x in (part.labels, batch.labels)
            )
            scores[:, ours] = found.scores[:, theirs]
            pieces.append(found._replace(scores=scores))
    return Output(Candidates.join(pieces)), no_backprop


def _sections(model: Model, batch: Batch) -> Iterator[Section]:
    """Cut a long Doc, unless a listener or given spans tie the model to the whole of it."""
    finder = model.maybe_get_ref("detector") or model
    n_words, is_free = len(batch.words), batch.given is None and _is_default(model)
    if n_words <= SECTION_WORDS or len(batch.docs) > 1 or not is_free:
        yield Section(batch.words, 0, n_words)
        return
    for section in sections(batch.words, finder.attrs["reach"]):
        yield section
        release_freed_memory()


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
    if not _is_default(model):
        return None
    shim: Any = _encoder(model).shims[0]
    return shim if shim.module.can_branch() else None


def _is_default(model: Model) -> bool:
    return sorted(node.name for node in model.walk()) in _DEFAULT_LAYERS


def _encoder(model: Model) -> Model:
    return next(node for node in model.walk() if node.attrs.get("reads_words"))
