"""Ray Data, with a model in each worker: the command's job, and a user's own Dataset."""

import pickle
from collections.abc import Generator, Iterator
from itertools import islice
from typing import Any

import pyarrow
import ray
import spacy
from ray.data import ActorPoolStrategy, DataContext, Dataset, Datasource, ReadTask
from ray.data.block import BlockMetadata
from ray.exceptions import RayError

from ..pipeline.results import spans_to_json
from ..util.threads import set_thread_count
from .annotator import Annotator, Parcel
from .inputs import Inputs
from .outputs import spans_type
from .records import RejectedError, check_text, text_field
from .settings import Settings, Workers
from .work import Result, Work

_BATCH_ROWS = 256


def run_on_ray(
    parcel: Parcel, work: Work, inputs: Inputs, skip: int, workers: Workers
) -> Generator[Result, None, None]:
    """Yield the results in order. Only this machine reads the input.

    A row is a whole chunk, so that Ray cannot regroup records. It repeats a lost worker's rows.
    """
    try:
        context = DataContext.get_current().copy()
        context.execution_options.preserve_order = True
        context.enable_progress_bars = False
        context.target_max_block_size = context.target_min_block_size = 1
        here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
        with DataContext.current(context):
            rows = ray.data.read_datasource(
                _Chunks(inputs, skip), num_cpus=0, override_num_blocks=1, label_selector=here
            )
            done = _map(rows, _ChunkWorker, parcel, work, workers, batch_size=None)
        batch: pyarrow.Table
        for batch in done.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            for result in map(pickle.loads, batch["data"].to_pylist()):
                if isinstance(result, Exception):
                    raise result
                yield result
    except RayError as error:
        raise OSError(f"Ray stopped the job: {error}") from error


def map_dataset(dataset: Dataset, parcel: Parcel, settings: Settings, workers: Workers) -> Dataset:
    return _map(dataset, _RowWorker, parcel, settings, workers, batch_size=_BATCH_ROWS)


def _map(
    rows: Dataset, worker: type, parcel: Parcel, task: Any, workers: Workers, batch_size: int | None
) -> Dataset:
    threads, stored = workers.threads or 1, ray.put(parcel)
    pool = ActorPoolStrategy(size=workers.size) if workers.size else ActorPoolStrategy()
    return rows.map_batches(
        worker,
        fn_constructor_args=([stored], task, threads, bool(workers.gpus)),
        batch_size=batch_size,
        batch_format="pyarrow",
        compute=pool,
        num_cpus=threads,
        num_gpus=workers.gpus,
    )


class _Chunks(Datasource):
    def __init__(self, inputs: Inputs, skip: int) -> None:
        super().__init__()
        self._inputs, self._skip = inputs, skip

    def estimate_inmemory_data_size(self) -> None:
        return None

    def get_read_tasks(self, *args: Any, **kwargs: Any) -> list[ReadTask]:
        return [ReadTask(self._read, BlockMetadata(None, None, None, None))]

    def _read(self) -> Iterator[pyarrow.Table]:
        try:
            for chunk in islice(self._inputs.chunks(), self._skip, None):
                yield _as_rows([chunk])
        except (ValueError, OSError) as error:  # it stops the job after the chunks before it
            yield _as_rows([error])


class _Worker:
    def __init__(self, stored: list[Any], task: Any, threads: int, has_gpu: bool) -> None:
        if has_gpu:  # Ray shows a worker its own GPU alone
            spacy.require_gpu()
        self.annotator: Annotator = ray.get(stored[0]).unpack()
        self.task = task
        set_thread_count(threads)


class _ChunkWorker(_Worker):
    def __call__(self, batch: pyarrow.Table) -> pyarrow.Table:
        chunks = map(pickle.loads, batch["data"].to_pylist())
        do = self.task.do
        return _as_rows([x if isinstance(x, Exception) else do(self.annotator, x) for x in chunks])


class _RowWorker(_Worker):
    def __call__(self, batch: pyarrow.Table) -> pyarrow.Table:
        settings: Settings = self.task
        error_field = f"{settings.spans_field}_error"
        texts: list[str | RejectedError] = []
        for text in batch[text_field(batch.column_names, settings)].to_pylist():
            try:
                texts.append(check_text(text, settings))
            except RejectedError as error:
                texts.append(error)
        with self.annotator.nlp.memory_zone():
            docs, key = self.annotator.annotate(texts), self.annotator.key
            spans = [None if isinstance(x, Exception) else spans_to_json(x, key) for x in docs]
        errors = [str(x) if isinstance(x, Exception) else None for x in docs]
        column = pyarrow.array(spans, spans_type(self.annotator.finds_parts))
        batch = batch.append_column(settings.spans_field, column)
        return batch.append_column(error_field, pyarrow.array(errors, pyarrow.string()))


def _as_rows(items: list[Any]) -> pyarrow.Table:
    data = pyarrow.array([pickle.dumps(item) for item in items], pyarrow.large_binary())
    return pyarrow.table({"data": data})
