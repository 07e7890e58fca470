"""The settings of the process that a job needs, and putting them back."""

import os
import random
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy
from spacy.util import import_file
from thinc import compat
from thinc.api import get_current_ops, require_cpu, set_current_ops, set_gpu_allocator

from .gpus import use_gpu
from .threads import follow_cpu_quota, kept_thread_count


def set_up(code: Path | None, gpu_id: int = -1) -> None:
    """Act on --code and --gpu-id."""
    follow_cpu_quota()
    if code is not None:
        if not (code.is_file() and code.suffix == ".py"):
            raise ValueError(f"--code is {code}, and there is no such Python file. Correct it.")
        import_file("python_code", code)
    if gpu_id >= 0:
        use_gpu(gpu_id)
        set_gpu_allocator("pytorch")


@contextmanager
def kept_settings() -> Iterator[None]:
    """Undo what a job and its libraries do to the process, however the job ends."""
    with ExitStack() as undo:
        undo.enter_context(warnings.catch_warnings())
        undo.callback(_restore_environment, dict(os.environ))
        undo.callback(random.setstate, random.getstate())
        undo.callback(numpy.random.set_state, numpy.random.get_state(legacy=False))
        if compat.has_torch:
            _keep_torch(undo)
        yield


@contextmanager
def kept_gpu_seeds() -> Iterator[None]:
    """For a job that seeds every device. Use it within `kept_settings`, which sees to the CPU."""
    import torch

    with ExitStack() as undo:
        if torch.cuda.is_initialized():  # to ask for its state would start it
            undo.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
        undo.callback(torch.manual_seed, torch.initial_seed())
        if compat.has_cupy_gpu:  # its state cannot be copied, so the job gets another to seed
            cupy: Any = compat.cupy
            undo.callback(cupy.random.set_random_state, cupy.random.get_random_state())
            cupy.random.set_random_state(cupy.random.RandomState())
        yield


@contextmanager
def on_device(gpu_id: int | None) -> Iterator[None]:
    """gpu_id: A GPU, or -1 for the CPU. None leaves the choice that the caller made in spaCy."""
    with ExitStack() as undo:
        undo.callback(set_current_ops, get_current_ops())
        if gpu_id is not None and gpu_id < 0:
            require_cpu()
        elif gpu_id is not None:
            if compat.has_cupy_gpu:
                cupy: Any = compat.cupy
                undo.callback(cupy.cuda.set_allocator, cupy.cuda.get_allocator())
                undo.callback(cupy.cuda.Device().use)  # which is torch's current device too
            set_up(None, gpu_id)
        yield


def _restore_environment(before: dict[str, str]) -> None:
    """Other threads may be reading it, so it is never cleared."""
    for name in os.environ.keys() - before.keys():
        del os.environ[name]
    os.environ.update({name: x for name, x in before.items() if os.environ.get(name) != x})


def _keep_torch(undo: ExitStack) -> None:
    import torch

    cuda, cudnn = torch.backends.cuda, torch.backends.cudnn
    undo.enter_context(kept_thread_count())
    undo.callback(cuda.enable_cudnn_sdp, cuda.cudnn_sdp_enabled())
    for flag in ("deterministic", "benchmark"):
        undo.callback(setattr, cudnn, flag, getattr(cudnn, flag))
    undo.callback(torch.set_rng_state, torch.get_rng_state())
