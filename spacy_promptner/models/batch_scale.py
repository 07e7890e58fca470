"""How much a model predicts at once: more on a GPU, and less once that has run out of memory."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from spacy.tokens import Doc
from thinc.api import Model

from ..core.grouping import GPU_SCALE
from ..preprocess.batch import Batch, by_tokens
from .interface import Output

_LEAST_SCALE = 1 / 16  # a call of the encoder then holds one sequence of the usual length


def batch_scale(model: Model) -> float:
    """Give the size of the model's batches, as a multiple of that on a CPU."""
    return min((shim.gpu_scale for shim in _on_gpu(model)), default=1.0)


def predict_in_batches(
    model: Model, docs: Iterable[Doc], make_batch: Callable[[list[Doc]], Batch]
) -> Iterator[tuple[Batch, Output]]:
    """Halve the batches for as long as the GPU has no memory for them, and keep that size."""
    left, scale = list(docs), batch_scale(model)
    while left:
        batch = make_batch(next(by_tokens(left, scale)))
        try:
            output = model.predict(batch)
        except Exception as error:
            if type(error).__name__ != "OutOfMemoryError":  # torch has one, and so has CuPy
                raise
            # If no size helps, the text is at fault, and later ones need not go slowly.
            is_hopeless = scale <= _LEAST_SCALE or not _on_gpu(model)
            scale = GPU_SCALE if is_hopeless else scale / 2
            for shim in _on_gpu(model):
                shim.gpu_scale = scale
            if is_hopeless:
                raise
        else:
            yield batch, output
            del left[: len(batch.docs)]


def _on_gpu(model: Model) -> list[Any]:
    return [x for node in model.walk() for x in node.shims if getattr(x, "is_on_gpu", False)]
