"""The `annotate` job: choose where it runs, and keep each result as it arrives."""

import hashlib
import json
import sys
from collections.abc import Generator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from spacy.util import minibatch

from ..util.terminal import progress_bar
from ..util.threads import set_thread_count
from .annotator import Annotator
from .clusters import connected
from .inputs import Inputs
from .journal import Journal
from .on_processes import run_on_processes
from .settings import Workers
from .worker import GPU_CHUNKS, Result, Work

Results = Generator[list[Result], None, None]


def describe(annotator: Annotator, inputs: Inputs) -> dict[str, Any]:
    """Describe a job, for `Progress.job`."""
    files = hashlib.sha256(json.dumps(inputs.sizes).encode()).hexdigest()
    flags = {f"--{k.replace('_', '-')}": v for k, v in inputs.settings._asdict().items()}
    return {"model": annotator.fingerprint(), "input": files, "--component": annotator.key, **flags}


def compute(
    annotator: Annotator,
    work: Work,
    inputs: Inputs,
    *,
    skip: int,
    workers: Workers,
    ray: str | None,
    code: Path | None,
) -> Results:
    """Yield the results of the chunks after the first `skip`, by groups that are done together."""
    chunks = islice(inputs.chunks(), skip, None)
    groups = minibatch(chunks, GPU_CHUNKS if workers.gpu_id >= 0 else 1)
    if ray is not None:
        with connected(ray):
            from .on_ray import run_on_ray

            yield from run_on_ray(annotator.pack(code), work, inputs, skip, workers)
    elif workers.are_several:
        yield from run_on_processes(annotator.pack(code), work, groups, workers)
    else:
        if workers.threads:
            set_thread_count(workers.threads)
        yield from (work.do(annotator, *group) for group in groups)


def record(results: Results, journal: Journal, total: int) -> None:
    """Save the results, and show progress through `total` bytes. A log gets lines, not a bar."""
    bar = progress_bar(
        total=total,
        initial=journal.progress.position,
        unit="B",
        unit_scale=True,
        miniters=0,
        mininterval=0.5 if sys.stderr.isatty() else 30,
        maxinterval=60,
    )
    with closing(results), bar:
        for group in results:
            journal.add(*group)
            done = journal.progress
            bar.set_postfix_str(f"{done.n_records:,} records, {done.n_rejected:,} rejected", False)
            bar.update(done.position - bar.n)
