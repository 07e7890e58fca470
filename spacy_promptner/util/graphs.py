"""An ONNX graph that runs on the CPU."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from multiprocessing.context import get_spawning_popen
from threading import Lock
from typing import Any, TypeVar

from numpy.typing import NDArray

from .threads import keep_forks_on_one_thread, set_thread_count, thread_count

Key = TypeVar("Key")
Feed = Mapping[str, NDArray]

_SESSION_LOCK = Lock()


class Graph:
    """Each call takes one thread. Calls side by side use the cores better than a shared call."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._session: Any = None
        keep_forks_on_one_thread()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.data, get_spawning_popen() is not None)

    def run(self, feed: Feed) -> list[NDArray]:
        """The feed may have more than the graph reads."""
        session = self._load()
        return session.run(None, {each.name: feed[each.name] for each in session.get_inputs()})

    def run_each(self, calls: Iterable[tuple[Key, Feed]]) -> Iterator[tuple[Key, list[NDArray]]]:
        """Yield each call's key and outputs in order, reading just far enough ahead."""
        calls, n_threads = iter(calls), thread_count()
        first = list(islice(calls, 2))
        if len(first) < 2 or n_threads < 2:
            yield from ((key, self.run(feed)) for key, feed in chain(first, calls))
            return
        pending: deque[tuple[Key, Future]] = deque()
        with ThreadPoolExecutor(n_threads) as pool:
            for key, feed in chain(first, calls):
                pending.append((key, pool.submit(self.run, feed)))
                if len(pending) > 2 * n_threads:
                    key, future = pending.popleft()
                    yield key, future.result()
            yield from ((key, future.result()) for key, future in pending)

    def _load(self) -> Any:
        with _SESSION_LOCK:
            if self._session is None:
                self._session = open_session(self.data)
        return self._session


def open_session(data: bytes) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # official builds report their use
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it plans for one shape, and ours keep changing
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(
        data,
        options,
        providers=["CPUExecutionProvider"],
        disabled_optimizers=["SkipLayerNormFusion"],  # slower than its two parts
    )


def _unpickle(data: bytes, is_worker: bool) -> Graph:
    """A spawned worker of `nlp.pipe` keeps to one thread, as a forked one does."""
    if is_worker:
        set_thread_count(1)
    return Graph(data)
