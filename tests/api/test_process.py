"""The functions change no setting of the process, whether they succeed or fail."""

import logging
import os
import random
import signal
import sys
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy
import pytest
import torch
from huggingface_hub.utils import are_progress_bars_disabled
from support import toy_docs
from thinc.api import NumpyOps, get_current_ops, set_current_ops
from transformers.utils import logging as transformers_logging

import spacy_promptner as sp
from spacy_promptner.util import process, threads


def settings():
    loggers = map(logging.getLogger, ["", "spacy", "transformers", "transformers.modeling_utils"])
    cudnn = torch.backends.cudnn
    return {
        "random": random.getstate(),
        "numpy": (numpy.random.get_state()[1].tolist(), numpy.random.get_state()[2:]),
        "torch": (torch.initial_seed(), torch.get_rng_state().tolist()),
        "modes": (torch.is_grad_enabled(), torch.get_default_dtype(), numpy.geterr()),
        "cudnn": (cudnn.deterministic, cudnn.benchmark, torch.backends.cuda.cudnn_sdp_enabled()),
        "threads": (torch.get_num_threads(), threads.follow_cpu_quota.cache_info().currsize),
        "backend": get_current_ops(),
        "warnings": (list(warnings.filters), warnings.showwarning),
        "loggers": [(x.level, list(x.filters), list(x.handlers)) for x in loggers],
        "logging": logging.root.manager.disable,
        "bars": (transformers_logging.is_progress_bar_enabled(), are_progress_bars_disabled()),
        "environment": dict(os.environ),
        "signals": [signal.getsignal(x) for x in (signal.SIGINT, signal.SIGTERM)],
        "places": (Path.cwd(), list(sys.path), sys.stdout, sys.stderr),
    }


@pytest.fixture
def unchanged(two_threads, monkeypatch):
    """Start as a new process does whose container allows fewer CPUs than torch has counted."""

    @contextmanager
    def unchanged():
        for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "ORT_DISABLE_TELEMETRY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setattr(threads, "_usable_cpus", lambda: 1)
        monkeypatch.setattr(threads, "_chosen", None)
        threads.follow_cpu_quota.cache_clear()
        transformers_logging.enable_progress_bar()
        before = settings()
        yield
        assert settings() == before

    yield unchanged
    threads.follow_cpu_quota.cache_clear()


def test_train_and_evaluate_change_nothing(unchanged, brief):
    docs = toy_docs(8)
    with unchanged():
        nlp = sp.train(sp.read_corpus(docs), None, gpu_id=-1, **brief)
        sp.evaluate(nlp, docs)


@pytest.mark.slow
@pytest.mark.xdist_group("exports")
def test_distill_and_export_change_nothing(unchanged, model, brief, tmp_path):
    docs = toy_docs(20, seed=7)
    with unchanged():
        sp.distill(model, docs, tmp_path / "student", **brief)
        sp.export(model, tmp_path / "export", docs, precision="float32")


def test_a_failure_on_another_device_changes_nothing(unchanged, brief, monkeypatch):
    def use_gpu(gpu_id):
        set_current_ops(NumpyOps())
        torch.backends.cuda.enable_cudnn_sdp(False)
        chosen.append(gpu_id)

    chosen, docs = [], toy_docs(4)
    monkeypatch.setattr(process, "use_gpu", use_gpu)
    with unchanged(), pytest.raises(ValueError, match="none of the 4 development docs"):
        sp.train(docs, toy_docs(4, seed=7, key="other"), gpu_id=1, **brief)
    assert chosen == [1]
