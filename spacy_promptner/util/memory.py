"""Keeping a long job's memory level."""

import ctypes
import os
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def release_freed_memory() -> None:
    """Tensors of ever new sizes leave holes in glibc's heap, which it keeps unless it is asked."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def keep_freed_memory() -> None:
    """Have glibc keep what one update frees for the next. Mapping it anew is 7% of one's time."""
    if sys.platform == "linux" and (set_option := getattr(ctypes.CDLL(None), "mallopt", None)):
        set_option(_M_TRIM_THRESHOLD, 2**30)
        set_option(_M_MMAP_THRESHOLD, 2**25)  # the most that it takes


def keep_few_kernels() -> None:
    """oneDNN and torch each keep 1,024 compiled kernels. Call this before they make the first."""
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "128")
