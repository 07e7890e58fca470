"""A job on several processes of this machine, which may share a GPU.

Each worker has a pipe of its own, and so can die at any moment. A `ProcessPoolExecutor` waits for
ever for one that dies while it receives its model or sends a result.
"""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from queue import SimpleQueue
from threading import Thread
from typing import NamedTuple

from ..util.threads import set_thread_count, thread_count
from .annotator import Annotator, Parcel
from .inputs import Chunk
from .settings import Workers
from .worker import Result, Work

_AHEAD = 3  # groups of chunks for each worker
_CONTEXT = multiprocessing.get_context("spawn")


class _Setup(NamedTuple):
    """What a worker gets once."""

    parcel: Parcel
    work: Work
    threads: int
    gpu_id: int


def run_on_processes(
    parcel: Parcel, work: Work, groups: Iterable[Sequence[Chunk]], workers: Workers
) -> Generator[list[Result], None, None]:
    """Yield each group's results in order, reading no further ahead than keeps the workers busy."""
    count = workers.size or 1
    threads = workers.threads or max(thread_count() // count, 1)
    setup = pickle.dumps(_Setup(parcel, work, threads, workers.gpu_id))
    del parcel
    started: list[_Worker] = []
    idle: SimpleQueue[_Worker] = SimpleQueue()
    pending: deque[Future[list[Result]]] = deque()

    def do(chunks: Sequence[Chunk]) -> list[Result]:
        worker = idle.get()
        try:
            return worker.do(chunks)
        finally:
            idle.put(worker)

    callers = ThreadPoolExecutor(count)
    try:
        for chunks in groups:
            if len(started) < count:
                with _interrupts_held():
                    started.append(_Worker(setup))
                    idle.put(started[-1])
            pending.append(callers.submit(do, chunks))
            if len(pending) > _AHEAD * count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BaseException:
        for worker in started:
            worker.process.kill()
        raise
    finally:
        callers.shutdown(cancel_futures=True)
        for worker in started:
            worker.connection.close()
        for worker in started:
            worker.process.join()


class _Worker:
    """The parent's side. The setup goes with the first chunks, so that all load at once."""

    def __init__(self, setup: bytes) -> None:
        self._setup = setup
        self.connection, theirs = _CONTEXT.Pipe()
        with theirs:
            self.process = _CONTEXT.Process(target=_serve, args=[theirs])
            self.process.start()

    def do(self, chunks: Sequence[Chunk]) -> list[Result]:
        try:
            if setup := self._setup:
                self._setup = b""
                self.connection.send_bytes(setup)
            self.connection.send(chunks)
            answer: list[Result] | Exception = self.connection.recv()
        except (EOFError, OSError) as error:
            raise OSError(
                "A worker was killed, perhaps for memory. Try fewer --workers."
            ) from error
        if isinstance(answer, Exception):
            raise answer
        return answer


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A process that starts in here does not answer Ctrl-C with a traceback of its imports."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # starting it would lift the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(connection: Connection) -> None:
    """A worker's life, until the parent hangs up. The thread that takes the GPU also predicts."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_end_with_parent, daemon=True).start()
    with connection, suppress(EOFError, OSError):
        started = _start(connection.recv_bytes())
        while chunks := connection.recv():
            connection.send(started if isinstance(started, OSError) else _do(*started, chunks))


def _start(data: bytes) -> tuple[Work, Annotator] | OSError:
    try:
        setup: _Setup = pickle.loads(data)
        annotator = setup.parcel.unpack(setup.gpu_id)
    except Exception as error:  # the user's code may raise anything
        return OSError(
            f"A worker could not start ({type(error).__name__}: {error}). If it lacks memory, "
            "try fewer --workers."
        )
    set_thread_count(setup.threads)
    gc.freeze()  # or every few batches of Docs cost a walk through all that torch defines
    return setup.work, annotator


def _do(work: Work, annotator: Annotator, chunks: Sequence[Chunk]) -> list[Result] | Exception:
    """An error goes back as a built-in one, which the parent is sure to unpickle and to explain."""
    try:
        return work.do(annotator, *chunks)
    except Exception as error:
        for kind in (MemoryError, OSError, ValueError):
            if isinstance(error, kind):
                return kind(str(error))
        return OSError(f"A worker failed ({type(error).__name__}: {error}).")


def _end_with_parent() -> None:
    """A worker would otherwise finish its chunks for a parent that was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
