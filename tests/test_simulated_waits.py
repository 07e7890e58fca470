"""The simulated GPU makes the host wait where a real one does."""

from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
import torch
from simulated_gpu import CUDA, is_placed, simulated_gpu

CASES = {
    "arithmetic": (0, lambda x: torch.where(x > 1, x, 0).cumsum(0)[1:]),
    "a number under a mask": (0, lambda x: x.__setitem__(x > 1, 0)),
    "an index on the device": (0, lambda x: x[x.argsort()]),
    "pinned memory": (0, lambda x: torch.ones(3).pin_memory().to(CUDA, non_blocking=True)),
    "a pinned buffer": (0, lambda x: x.copy_(torch.ones(3, pin_memory=True), non_blocking=True)),
    "a value": (1, lambda x: x.sum().item()),
    "a branch": (1, lambda x: bool(x.any())),
    "a mask": (1, lambda x: x[x > 1]),
    "a mask and its gradient": (2, lambda x: x.requires_grad_()[x > 1].sum().backward()),
    "places": (1, lambda x: torch.where(x > 1)),
    "a size": (1, lambda x: torch.arange(x.argmax(), device=CUDA)),
    "a slice's end": (1, lambda x: x[: x.argmax()]),
    "an array": (1, lambda x: torch.as_tensor(numpy.ones(3), device=CUDA)),
    "a new tensor": (1, lambda x: x.new_tensor(2.0)),
    "an index on the host": (1, lambda x: x[[0, 2]]),
    "a number at an index": (1, lambda x: x.__setitem__(x.argsort(), 0)),
    "memory that is not pinned": (1, lambda x: torch.ones(3).to(CUDA, non_blocking=True)),
    "an upload that blocks": (1, lambda x: torch.ones(3).pin_memory().to(CUDA)),
    "a copy to the host": (1, lambda x: torch.ones(3).copy_(x)),
}


@pytest.mark.parametrize("case", CASES)
def test_waits_are_counted(case):
    expected, work = CASES[case]
    with simulated_gpu() as device:
        work(torch.arange(3.0, device=CUDA))
    assert device.counts["waits"] == expected


@pytest.mark.parametrize("in_inference", [False, True])
def test_a_read_that_does_not_block_arrives_with_its_event(in_inference):
    with simulated_gpu() as device:
        with torch.inference_mode(in_inference):
            first = torch.arange(3.0, device=CUDA).to("cpu", non_blocking=True)
            (event := torch.cuda.Event()).record()
            second = torch.arange(3, device=CUDA).to("cpu", non_blocking=True)
        assert first.isnan().all() and not device.counts["waits"]
        event.synchronize()
        assert first.tolist() == [0, 1, 2] != second.tolist()
        torch.cuda.synchronize()
        assert second.tolist() == [0, 1, 2] and device.counts["waits"] == 2


def test_a_new_thread_has_the_device_too():
    with simulated_gpu() as device, ThreadPoolExecutor(1) as pool:
        assert is_placed(pool.submit(lambda: torch.tensor([1], device=CUDA)).result())
    assert device.counts["waits"] == 1
