"""A GPU made of bookkeeping. Its tensors hold CPU data, claim to be on CUDA, and obey its rules.

It finds misplaced tensors and counts transfers. It runs no CUDA kernel, no autocast and no CuPy:
thinc's NumPy arrays stand for CuPy's, and count as being on the device.
"""

import sys
from collections import Counter
from contextlib import contextmanager

import pytest
import thinc.util
import torch
from torch.optim.adamw import adamw
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from spacy_promptner.cli import messages
from spacy_promptner.training import optimizer

CUDA = torch.device("cuda", 0)
# The host must wait for these, since it needs a value, or a size that depends on values.
WAITS = {"item", "tolist", "nonzero", "unique", "masked_select", "bincount", "allclose", "equal"}
WAITS |= {"__bool__", "__int__", "__float__", "__index__"}
PLAIN = {"__set__", "_parse_to", "_has_compatible_shallow_copy_type", "copy_"}


def tensors_in(*values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]


def is_placed(tensor):
    with torch._C.DisableTorchFunction():
        return not tensor.is_sparse and hasattr(tensor.untyped_storage(), "on_gpu")


def place(value):
    """The mark is the storage's, so views and parameters share it."""
    with torch._C.DisableTorchFunction():
        for tensor in tensors_in(value):
            tensor.untyped_storage().on_gpu = True
    return value


class Device(TorchFunctionMode):
    """counts: Of the host's `reads`, its `uploads`, and all its `calls` of the device."""

    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = getattr(function, "__name__", ""), dict(kwargs or {})
        if name in PLAIN:
            return function(*args, **kwargs)
        if name == "__get__":
            return self._attribute(function, args[0])
        if name in ("to", "cpu"):
            return self._convert(*args, *kwargs.values(), *["cpu"] * (name == "cpu"))
        if kwargs.get("device") is not None:
            return self._create(function, name, args, kwargs)
        if not any(map(is_placed, tensors_in(args, kwargs))):
            return function(*args, **kwargs)
        self._check(name, args, kwargs)
        return place(function(*args, **kwargs))

    def _attribute(self, getter, tensor):
        if not is_placed(tensor):
            return getter(tensor)
        claims = {"device": CUDA, "is_cuda": True, "is_cpu": False}
        name = getattr(getter.__self__, "__name__", "")
        return claims[name] if name in claims else place(getter(tensor))

    def _convert(self, tensor, *options):
        to_gpu, dtype = is_placed(tensor), tensor.dtype
        for option in options:
            if isinstance(option, torch.Tensor):
                to_gpu, dtype = is_placed(option), option.dtype
            elif isinstance(option, torch.dtype):
                dtype = option
            elif isinstance(option, str | torch.device):
                to_gpu = torch.device(option).type == "cuda"
        result = tensor.to(dtype, copy=to_gpu != is_placed(tensor))
        if to_gpu != is_placed(tensor):
            self.counts["uploads" if to_gpu else "reads"] += 1
        return place(result) if to_gpu else result

    def _create(self, function, name, args, kwargs):
        if torch.device(kwargs["device"]).type != "cuda":
            return function(*args, **kwargs)
        result = function(*args, **kwargs | {"device": "cpu"})
        if name in ("tensor", "as_tensor"):
            return self._convert(result, CUDA)
        self.counts["calls"] += 1
        return place(result)

    def _check(self, name, args, kwargs):
        """Raise what CUDA would raise for a call that has a tensor on the device."""
        counted, checked = Counter(calls=1, reads=name in WAITS), tensors_in(args, kwargs)
        if name in ("numpy", "__array__"):
            if not kwargs.get("force"):
                raise TypeError("can't convert cuda:0 device type tensor to numpy")
            counted["reads"] += 1
        elif name in ("__getitem__", "__setitem__"):  # an index may come from the host
            index = tensors_in(args[1])
            checked = [args[0], *tensors_in(args[2:])]
            counted["reads"] += any(x.dtype == torch.bool and is_placed(x) for x in index)
            counted["uploads"] += sum(not is_placed(x) for x in index)
        elif name == "lstm" and isinstance(args[1], torch.Tensor):  # a packed one's batch sizes
            if is_placed(args[1]):
                raise RuntimeError("batch_sizes tensor should be on CPU")
            checked = tensors_in(args[0], args[2:])
        elif name == "repeat_interleave":
            counted["reads"] += len(checked) > 1 and "output_size" not in kwargs
        counted["uploads"] += name == "new_tensor"
        if any(tensor.dim() and not is_placed(tensor) for tensor in checked):
            raise RuntimeError(f"Expected all tensors to be on the same device, in {name}")
        self.counts += counted


def _from_array(array, requires_grad=False, device=None):
    tensor = torch.from_numpy(array).requires_grad_(requires_grad)
    return place(tensor) if device is None or device.type == "cuda" else tensor


def _to_array(tensor, *, ops=None):
    with torch._C.DisableTorchFunction():
        return tensor.detach().numpy()


def _adamw(*args, **kwargs):
    assert all(map(is_placed, tensors_in(args, kwargs))), "the fused kernel needs one device"
    with torch._C.DisableTorchFunction():
        adamw(*args, **kwargs)


def _swap(old, new):
    """Replace functions in every module that has imported them."""
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in ("thinc", "spacy_promptner", "spacy_transformers"):
            vars(module).update({x: new[x] for x in old if vars(module).get(x) is old[x]})


@contextmanager
def simulated_gpu():
    """What is built or loaded inside lands on the device, as after `spacy.require_gpu()`."""
    stand_ins = {"xp2torch": _from_array, "torch2xp": _to_array}
    stand_ins["get_torch_default_device"] = lambda: CUDA
    originals = {name: getattr(thinc.util, name) for name in stand_ins}
    _swap(originals, stand_ins)
    try:
        with pytest.MonkeyPatch.context() as patch, Device() as device:
            for name in ("use_gpu", "set_gpu_allocator"):
                patch.setattr(messages, name, lambda _: None)
            patch.setattr(optimizer, "adamw", _adamw)
            patch.setattr(optimizer, "_shared", _from_array)
            patch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
            yield device
    finally:
        _swap(stand_ins, originals)
        torch.backends.cuda.enable_cudnn_sdp(True)
