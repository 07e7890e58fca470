"""A job on several processes of this machine."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from threading import Thread

from ..util.threads import set_thread_count
from .annotator import Annotator, Parcel
from .inputs import Chunk
from .worker import Result, Work

_annotator: Annotator


def run_on_processes(
    parcel: Parcel, work: Work, chunks: Iterable[Chunk], count: int, threads: int
) -> Generator[Result, None, None]:
    """Yield results in order, reading no further ahead than keeps the workers busy."""
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(count, context, _start, (parcel, threads))
    pending: deque[Future[Result]] = deque()
    try:
        for chunk in chunks:
            pending.append(pool.submit(_do, work, chunk))
            if len(pending) > 3 * count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenExecutor as error:
        raise OSError("A worker was killed, perhaps for memory. Try fewer --workers.") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start(parcel: Parcel, threads: int) -> None:
    global _annotator
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_end_with_parent, daemon=True).start()
    _annotator = parcel.unpack()
    set_thread_count(threads)


def _end_with_parent() -> None:
    """A pool's workers would otherwise wait for ever for a parent that was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do(work: Work, chunk: Chunk) -> Result:
    return work.do(_annotator, chunk)[0]
