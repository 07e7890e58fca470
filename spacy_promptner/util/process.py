"""The settings of the process that a job needs."""

from pathlib import Path

from spacy.util import import_file
from thinc.api import set_gpu_allocator

from .gpus import use_gpu
from .threads import follow_cpu_quota


def set_up(code: Path | None, gpu_id: int = -1) -> None:
    """Act on --code and --gpu-id."""
    follow_cpu_quota()
    if code is not None:
        if not (code.is_file() and code.suffix == ".py"):
            raise ValueError(f"--code is {code}, and there is no such Python file. Correct it.")
        import_file("python_code", code)
    if gpu_id >= 0:
        use_gpu(gpu_id)
        set_gpu_allocator("pytorch")
