"""The threads that a prediction may use. Where torch is loaded, its setting is the one."""

import os
import sys
from functools import cache

_chosen: int | None = None


def thread_count() -> int:
    if torch := sys.modules.get("torch"):
        return int(torch.get_num_threads())
    given = os.environ.get("OMP_NUM_THREADS", "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _chosen or (given.isdecimal() and int(given)) or cores or 1


def set_thread_count(count: int) -> None:
    """Call this once the model is loaded, since that may import torch."""
    global _chosen
    _chosen = count
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(count)


@cache
def keep_forks_on_one_thread() -> None:
    """A forked worker hangs in the OpenMP pool that it inherits, unless it never enters it."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: set_thread_count(1))
