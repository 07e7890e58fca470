"""The size of a batch, its learning rate and the length of a run, from the data and the device."""

from math import ceil
from typing import NamedTuple

from thinc.api import get_torch_default_device

_MIN_BATCH_WORDS = 100
_EPOCHS = 5
_MAX_EPOCHS = 60
_MIN_STEPS = 500
_MAX_STEPS_UNSAVED = 500
_MOST_GROWTH = 4  # of a GPU's batch, and of the batch whose rate is followed
_ENOUGH_STEPS = 1000
_MOST_REPEATS = 4


def batch_words(n_words: int, most: int) -> int:
    """Small corpora get small batches, and so more updates from each pass."""
    return min(max(n_words // 30, _MIN_BATCH_WORDS), most)


def device_batch_words(n_words: int, most: int, epochs: int | None, n_processes: int) -> int:
    """Size one process's batch. A GPU's grows for as long as the run keeps enough updates."""
    words = batch_words(n_words // n_processes, most)
    if get_torch_default_device().type != "cuda":
        return words
    n_steps = (epochs or _EPOCHS) * n_words // (n_processes * words)
    return words * min(max(n_steps // _ENOUGH_STEPS, 1), _MOST_GROWTH)


def grown_rate(rate: float, growth: float) -> float:
    """Adam's rate follows the square root of the batch (Malladi et al. 2022)."""
    return float(f"{rate * min(growth, _MOST_GROWTH) ** 0.5:.2g}")


def repeats(n_rare: int, n_words: int) -> int:
    """Say how often to read some rare words, so that they come to about a quarter of an epoch."""
    return min(max(round((n_words - n_rare) / (3 * n_rare)), 1), _MOST_REPEATS)


class Schedule(NamedTuple):
    max_steps: int
    eval_frequency: int


def size_schedule(steps_per_epoch: int, epochs: int | None) -> Schedule:
    """Plan the updates and checkpoints. Small corpora get more epochs unless told otherwise."""
    if epochs is None:
        epochs = min(max(_EPOCHS, ceil(_MIN_STEPS / steps_per_epoch)), _MAX_EPOCHS)
    steps = epochs * steps_per_epoch
    checkpoints = max(min(epochs, 10), ceil(steps / _MAX_STEPS_UNSAVED))
    return Schedule(steps, steps // checkpoints)
