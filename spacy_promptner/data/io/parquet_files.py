"""Parquet files, measured before they are unpacked.

A dictionary, a run or a shared prefix stores a value once, however often the table has it.
"""

import json
import re
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import IO, Any

from .archives import MAX_BYTES, MAX_PACKING, most_unpacked

PARQUET = b"PAR1"
_ROW, _VALUE = 256, 32  # the bytes that each counts for, since Python makes an object of it
_BATCH_BYTES, _BATCH_ROWS = 2**27, 4096
_READ_ROWS = 16
_SHARING, _SHARED_BYTES = re.compile(r"dictionary<|(string|binary)_view"), 2**14


class PackedError(ValueError):
    pass


def read_batches(file: IO[bytes]) -> Iterator[tuple[Any, int]]:
    """Yield a few rows at a time, and the number in the whole file. `check_packing` comes first."""
    table = _open(file)
    for group in range(table.num_row_groups):
        for batch in table.iter_batches(_READ_ROWS, [group], use_threads=False):
            yield batch, table.metadata.num_rows


def take_row(batch: Any, i: int) -> Any:
    """Copy a row out. A large dictionary stays behind, or each row would take it to a worker."""
    import pyarrow

    row = batch.take([i])
    if row.get_total_buffer_size() <= _SHARED_BYTES:
        return row
    columns = [
        pyarrow.array(x.to_pylist(), x.type)
        if x.get_total_buffer_size() > _SHARED_BYTES and _SHARING.search(str(x.type))
        else x
        for x in row.columns
    ]
    return pyarrow.RecordBatch.from_arrays(columns, schema=row.schema)


def parquet_info(data: bytes) -> Any:
    """Give the description that a Hugging Face dataset stores in its Parquet files."""
    metadata = _open(BytesIO(data)).schema_arrow.metadata or {}
    return json.loads(metadata.get(b"huggingface", "{}")).get("info")


def check_packing(path: Path, file: IO[bytes], most: float = float("inf")) -> None:
    """Refuse a file that unpacks to far more than its size, or to over `most` bytes."""
    limit, total = most_unpacked(file.seek(0, 2)), 0
    for size in _sizes(path, file):
        total += size
        if total > limit:
            raise PackedError(
                f"{path}: it unpacks to over {MAX_PACKING} times its size, which is the limit. "
                "Remove the rows or columns that repeat a value, or save it as JSONL."
            )
        if total > most:
            raise PackedError(
                f"{path}: it unpacks to over the limit of 1 GiB. Split it into a folder of files."
            )


def _open(file: IO[bytes], **options: Any) -> Any:
    from pyarrow import parquet

    return parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False, **options)


def _sizes(path: Path, file: IO[bytes]) -> Iterator[int]:
    """Yield the file's size bit by bit. Each bit is small if the sum before it was."""
    table = _open(file)
    metadata = table.metadata
    columns = [metadata.schema.column(i) for i in range(metadata.num_columns)]
    groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
    n_slots = sum(_slots(field.type) for field in table.schema_arrow)
    for group in groups:
        yield group.num_rows * (_ROW + _VALUE * n_slots)
        for i, column in enumerate(columns):
            chunk = group.column(i)
            yield chunk.total_uncompressed_size + chunk.num_values * (_VALUE + (column.length or 0))

    # A string is at most as long as its column's pages, which says how many rows are safe to
    # unpack. But one row's list may be any length, so its strings stay in their dictionary.
    strings = [i for i, column in enumerate(columns) if column.physical_type == "BYTE_ARRAY"]
    for number, group in enumerate(groups if strings else ()):
        listed, per_row = [], 1
        for i in strings:
            chunk, is_listed = group.column(i), columns[i].max_repetition_level > 0
            if is_listed and not any(name.startswith("DELTA") for name in chunk.encodings):
                listed.append(i)
                continue
            n_values = 1 + chunk.num_values - group.num_rows if is_listed else 1
            if "DELTA_BYTE_ARRAY" not in chunk.encodings:
                n_values = 1
            if n_values > 1 and n_values * chunk.total_uncompressed_size > MAX_BYTES // 2:
                raise PackedError(
                    f"{path}: a row of '{chunk.path_in_schema}' could unpack to over the limit of "
                    "512 MiB. Save it without the encoding DELTA_BYTE_ARRAY, or as JSONL."
                )
            per_row += n_values * chunk.total_uncompressed_size
        n_rows = min(max(_BATCH_BYTES // per_row, 1), _BATCH_ROWS)
        packed = _open(file, metadata=metadata, read_dictionary=listed)
        for batch in packed.iter_batches(n_rows, [number], use_threads=False):
            yield sum(map(_string_bytes, batch.columns))


def _slots(kind: Any) -> int:
    """Count what a row's lists of a fixed size take even where they are null."""
    inner = sum(_slots(kind.field(i).type) for i in range(kind.num_fields))
    return int(kind.list_size * (1 + inner) if hasattr(kind, "list_size") else inner)


def _string_bytes(array: Any) -> int:
    import pyarrow
    from pyarrow import compute, types

    if isinstance(array, pyarrow.ExtensionArray):
        return _string_bytes(array.storage)
    if types.is_struct(array.type):
        return sum(map(_string_bytes, array.flatten()))
    if types.is_nested(array.type):
        return _string_bytes(array.values)
    if not types.is_dictionary(array.type):
        return int(array.nbytes)
    if types.is_primitive(array.type.value_type):
        return 0
    lengths = compute.binary_length(array.dictionary.cast(pyarrow.large_binary()))
    return int(compute.sum(lengths.take(array.indices)).as_py() or 0)
