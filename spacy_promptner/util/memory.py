"""Keeping a long job's memory level."""

import ctypes
import os
import sys


def release_freed_memory() -> None:
    """Tensors of ever new sizes leave holes in glibc's heap, which it keeps unless it is asked."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def keep_few_kernels() -> None:
    """oneDNN and torch each keep 1,024 compiled kernels. Call this before they make the first."""
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "128")
