"""The threads that the process may use. Where torch is loaded, its setting is the one."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

_chosen: int | None = None


def thread_count() -> int:
    if torch := sys.modules.get("torch"):
        follow_cpu_quota()
        return int(torch.get_num_threads())
    return _asked_for() or _usable_cpus()


def set_thread_count(count: int) -> None:
    """Call this once the model is loaded, since that may import torch."""
    global _chosen
    _chosen = count
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(count)


@cache  # so that a later `torch.set_num_threads` holds
def follow_cpu_quota() -> None:
    """torch counts the host's cores, of which a container may be allowed just a few."""
    torch = sys.modules.get("torch")
    if torch and not _asked_for() and torch.get_num_threads() > _usable_cpus():
        torch.set_num_threads(_usable_cpus())


@contextmanager
def kept_thread_count() -> Iterator[None]:
    """Afterwards torch has the threads that it had, and follows the quota if it had yet to."""
    torch, has_followed = sys.modules["torch"], follow_cpu_quota.cache_info().currsize
    before = torch.get_num_threads()
    try:
        yield
    finally:
        if torch.get_num_threads() != before:
            torch.set_num_threads(before)
        if not has_followed:
            follow_cpu_quota.cache_clear()


@cache
def keep_forks_on_one_thread() -> None:
    """A forked worker hangs in the OpenMP pool that it inherits, unless it never enters it."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: set_thread_count(1))


def _asked_for() -> int | None:
    given = (os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS"))
    return _chosen or next((int(count) for count in given if count.isdecimal()), None)


@cache
def _usable_cpus() -> int:
    from loky import cpu_count  # every `spacy` command imports this module

    return int(cpu_count())
