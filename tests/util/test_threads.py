"""A container with a quota of 2.5 CPUs, on a host with 8."""

import builtins
import io
import os
import sys

import pytest
import spacy
import torch

from spacy_promptner.util import threads
from spacy_promptner.util.process import set_up

QUOTA = "/sys/fs/cgroup/cpu.max"


@pytest.fixture(autouse=True)
def container(monkeypatch):
    def forget():
        threads.follow_cpu_quota.cache_clear()
        threads._usable_cpus.cache_clear()

    def open_file(path, *args, **kwargs):
        return io.StringIO("250000 100000\n") if path == QUOTA else real(path, *args, **kwargs)

    real, exists, before = open, os.path.exists, torch.get_num_threads()
    monkeypatch.setattr(builtins, "open", open_file)
    monkeypatch.setattr(os.path, "exists", lambda path: path == QUOTA or exists(path))
    monkeypatch.setattr(os, "cpu_count", lambda: 8)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    monkeypatch.setattr(threads, "_chosen", None)
    for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    torch.set_num_threads(8)
    forget()
    yield
    forget()
    torch.set_num_threads(before)


@pytest.mark.parametrize(
    "step",
    [lambda: spacy.blank("en").add_pipe("promptner"), lambda: set_up(None), threads.thread_count],
    ids=["a component", "a command", "an export"],
)
def test_torch_follows_the_quota_until_it_is_told_otherwise(step):
    step()
    assert torch.get_num_threads() == 3
    torch.set_num_threads(6)
    step()
    assert threads.thread_count() == 6


def test_an_export_follows_the_quota_without_torch(monkeypatch):
    monkeypatch.delitem(sys.modules, "torch")
    assert threads.thread_count() == 3


@pytest.mark.parametrize("has_torch", [True, False])
def test_the_users_number_wins(has_torch, monkeypatch):
    if not has_torch:
        monkeypatch.delitem(sys.modules, "torch")
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    assert threads.thread_count() == 8
    threads.set_thread_count(5)
    assert threads.thread_count() == 5
