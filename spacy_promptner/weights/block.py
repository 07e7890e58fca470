"""A torch module with its own precision and learning rate: building, running and saving it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from inspect import signature
from multiprocessing.context import get_spawning_popen
from typing import Any

import safetensors.torch
import torch
from thinc.api import get_torch_default_device
from torch import Tensor, nn

from ..core.windows import GPU_SCALE
from ..nn.inheriting import inherit
from ..nn.layers import forget_derived, speed_up
from ..nn.lstm import BiLSTM
from ..util.threads import follow_cpu_quota, keep_forks_on_one_thread
from .precision import Precision, choose_dtype

_UNSET = "unset"


class Block:
    """The module is built late, once the data has given its sizes.

    make: Makes the module from `cfg`, which is saved beside the weights. So are the `attrs`.
    scale: The size of its batches, as a multiple of that on a CPU.
    mode, active: The dropout that `set_mode` was given, and the module to run in that mode.
    rate_scale: This module's learning rate, as a multiple of the optimizer's.
    """

    is_exported = False

    def __init__(
        self, make: Callable[..., Any], *, precision: Precision = "float32", rate_scale: float = 1.0
    ) -> None:
        self._make, self._precision, self.rate_scale = make, precision, rate_scale
        self.module: Any = None
        self.cfg: dict[str, Any] = {}
        self.attrs: dict[str, Any] = {}
        self.device, self.dtype, self.is_on_gpu = torch.device("cpu"), torch.float32, False
        self.scale = 1.0
        self.mode: Any = _UNSET
        self.active: Any = None
        follow_cpu_quota()
        keep_forks_on_one_thread()

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the module as its bytes: transformers hooks it in a way that no pickle keeps."""
        weights = self.module.named_parameters() if self.module else ()
        return {
            "attributes": {x: y for x, y in vars(self).items() if not isinstance(y, nn.Module)},
            "state": self.state(),
            "frozen": [name for name, weight in weights if not weight.requires_grad],
            "is_worker": get_spawning_popen() is not None,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A spawned worker of `nlp.pipe` keeps to one thread, as a forked one does."""
        vars(self).update(state["attributes"])
        follow_cpu_quota()
        keep_forks_on_one_thread()
        if state["is_worker"]:
            torch.set_num_threads(1)
        with torch.random.fork_rng(devices=[]):
            self.load(state["state"])
        for name in state["frozen"]:
            self.module.get_parameter(name).requires_grad_(False)

    def make(self, cfg: dict[str, Any]) -> Any:
        """Make a module with fresh weights: a list of them, if `cfg` is that of some branches."""
        if "branches" in cfg:
            return nn.ModuleList(map(self.make, cfg["branches"]))
        sizes = signature(self._make).parameters  # the rest of `cfg` is for the model
        return self._make(**{name: cfg[name] for name in sizes if name in cfg})

    def make_for(
        self, cfg: dict[str, Any], labels: Sequence[str], source: Any, known: Sequence[str] | None
    ) -> Any:
        """Make a head. Give it the weights of any source, which has the `known` labels."""
        head = self.make(cfg)
        if known is not None:
            shared = [label for label in labels if label in known]
            inherit(head, source, list(map(labels.index, shared)), list(map(known.index, shared)))
        return head

    def build(self, cfg: dict[str, Any], module: nn.Module | None = None) -> None:
        """Take a ready module that `cfg` describes, or make a fresh one."""
        module = self.make(cfg) if module is None else module
        self.cfg, self.module = cfg, speed_up(module).eval()
        self.move(get_torch_default_device())

    def move(self, device: torch.device | str) -> None:
        if self.module is None:
            return
        self.device = next(self.module.to(device).parameters()).device
        self.dtype = choose_dtype(self._precision, self.device)
        self.is_on_gpu = self.device.type == "cuda"
        self.scale, self.mode = GPU_SCALE if self.is_on_gpu else 1.0, _UNSET
        if self.is_on_gpu:
            # cuDNN's attention builds a plan for each new shape, and a shared transformer has ever
            # new ones. The setting is the process's, so it reaches that too.
            torch.backends.cuda.enable_cudnn_sdp(False)

    def changed(self) -> None:
        """Note that what was made of the weights for prediction is stale."""
        if self.mode is None:
            self.mode = _UNSET

    def set_mode(self, dropout: float | None) -> None:
        """Be ready to train with this dropout, or with None to predict. The mode stays."""
        if dropout == self.mode:
            return
        forget_derived(self.module)
        for layer in self.module.train(dropout is not None).modules():
            if isinstance(layer, nn.Dropout):
                layer.p = dropout or 0.0
            elif isinstance(layer, nn.MultiheadAttention | BiLSTM):
                layer.dropout = dropout or 0.0
        self.active, self.mode = self._for_mode(dropout), dropout

    def _for_mode(self, dropout: float | None) -> Any:
        return self.module

    @contextmanager
    def running(self, dropout: float | None) -> Iterator[Any]:
        """Yield the module in that mode, and in its precision."""
        self.set_mode(dropout)
        autocast = torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)
        with torch.set_grad_enabled(dropout is not None), autocast:
            yield self.module

    def tensor(self, array: Any) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def state(self) -> dict[str, Any]:
        weights = None
        if self.module is not None:
            # The copies untie shared weights, which safetensors refuses.
            state = self.module.state_dict().items()
            weights = safetensors.torch.save({k: v.cpu().contiguous().clone() for k, v in state})
        return {"cfg": self.cfg, "attrs": self.attrs, "weights": weights}

    def load(self, state: dict[str, Any]) -> None:
        self.attrs = dict(state["attrs"])
        if state["weights"] is not None:
            module = self.make(state["cfg"])
            module.load_state_dict(safetensors.torch.load(state["weights"]))
            self.build(state["cfg"], module)
