"""Choosing a GPU, or saying why it cannot be used."""

import sys
from importlib import import_module

import spacy
from thinc import compat
from thinc.api import get_torch_default_device


def use_gpu(gpu_id: int) -> None:
    """The choice holds for the calling thread alone."""
    check_gpu(gpu_id)
    spacy.require_gpu(gpu_id)


def is_gpu_chosen() -> bool:
    """Whether the calling thread's models go to a GPU."""
    return compat.has_torch and get_torch_default_device().type != "cpu"


def check_gpu(gpu_id: int) -> None:
    """Refuse a GPU that cannot be used, and take none of its memory."""
    if sys.platform != "darwin" and compat.has_torch:
        _check_cuda(gpu_id)


def _check_cuda(gpu_id: int) -> None:
    import torch

    if torch.version.cuda is None:
        raise ValueError(
            f"Cannot use a GPU: torch {torch.__version__} is built without CUDA. Install a build "
            "with it, as pytorch.org/get-started describes, or run on the CPU."
        )
    if gpu_id >= (count := torch.cuda.device_count()):
        raise ValueError(
            f"Cannot use GPU {gpu_id}: torch sees {count} on this machine, numbered from 0. Check "
            "nvidia-smi and CUDA_VISIBLE_DEVICES. Under torchrun, each process needs its own."
        )
    if not torch.cuda.is_available():  # the count is NVML's, which works with an old driver too
        raise ValueError(
            f"Cannot use a GPU: the NVIDIA driver does not run CUDA {torch.version.cuda}. "
            "Update the driver, or install a torch for the CUDA version that nvidia-smi shows."
        )
    if not compat.has_cupy_gpu:
        try:
            cupy, *_ = map(import_module, ("cupy", "cupy.cublas", "cupyx"))
            cupy.cuda.runtime.getDeviceCount()
            cause = "thinc cannot use it"
        except Exception as error:  # thinc has hidden it
            cause = " ".join(str(error).split())[:300]
        build = f"cupy-cuda{torch.version.cuda.partition('.')[0]}x"
        raise ValueError(
            f"Cannot use a GPU without a working CuPy ({cause}). This torch has CUDA "
            f"{torch.version.cuda}, so remove any other CuPy and run: pip install {build}"
        )
