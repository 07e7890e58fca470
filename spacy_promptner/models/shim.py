"""A torch module in a thinc model: running it, updating it, and saving its weights."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from inspect import signature
from multiprocessing.context import get_spawning_popen
from typing import Any, Self

import safetensors.torch
import srsly
import torch
from numpy.typing import NDArray
from thinc.api import Model, Optimizer, Shim, get_torch_default_device
from torch import Tensor, nn

from ..core.grouping import GPU_SCALE
from ..nn.dropout import pack_dropout
from ..nn.linear import round_rows
from ..util.threads import follow_cpu_quota, keep_forks_on_one_thread
from .precision import Precision, choose_dtype, with_weights_in
from .updates import Updater

_STRETCH_WORDS = 20_000


class TorchShim(Shim):
    """Hold a torch module that is built late, once the data has given its sizes.

    thinc's own PyTorchShim pickles its weights, has one learning rate, clips tensor by
    tensor, ignores dropout and averages, and has no reduced precision on a CPU.

    build: Makes the module from `cfg`, which is saved beside the weights.
    rate_scale: This module's learning rate, as a multiple of the optimizer's.
    """

    def __init__(
        self,
        build: Callable[..., nn.Module],
        *,
        precision: Precision = "float32",
        rate_scale: float = 1.0,
    ) -> None:
        super().__init__(None)
        self._build = build
        self._precision = precision
        self.rate_scale = rate_scale
        self.updater = Updater({"0/0": self})
        self.gpu_scale = GPU_SCALE
        self._reduced: nn.Module | None = None
        follow_cpu_quota()
        keep_forks_on_one_thread()

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the module as its bytes: transformers hooks it in a way that no pickle keeps."""
        return {
            "attributes": {**vars(self), "_model": None, "_reduced": None},
            "module": self.to_bytes(),
            "frozen": [name for name, weight in self._weights() if not weight.requires_grad],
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
            self.from_bytes(state["module"])
        for name in state["frozen"]:
            self._model.get_parameter(name).requires_grad_(False)

    @property
    def module(self) -> Any:
        return self._model

    @property
    def device(self) -> torch.device:
        return next(self._model.parameters()).device

    @property
    def is_on_gpu(self) -> bool:
        return self._model is not None and self.device.type == "cuda"

    @property
    def scale(self) -> float:
        return self.gpu_scale if self.is_on_gpu else 1.0

    @property
    def stretch_words(self) -> int:
        return round(min(self.scale, 1) * _STRETCH_WORDS)

    @property
    def dtype(self) -> torch.dtype:
        return choose_dtype(self._precision, self.device)

    def build(self, cfg: dict[str, Any], module: nn.Module | None = None) -> None:
        """Take a ready module that `cfg` describes, or make a fresh one."""
        module = self._make(cfg) if module is None else module
        self.cfg, self._reduced = cfg, None
        self._model = round_rows(pack_dropout(module)).eval()
        self._move(get_torch_default_device())

    def _move(self, device: torch.device) -> None:
        self._model.to(device)
        if device.type == "cuda":
            # cuDNN's attention builds a plan for each new shape, and our batches have ever new
            # ones. The setting is the process's, so it reaches a shared transformer too.
            torch.backends.cuda.enable_cudnn_sdp(False)

    def _make(self, cfg: dict[str, Any]) -> nn.Module:
        sizes = signature(self._build).parameters  # the rest of `cfg` is for the model
        module = self._build(**{name: cfg[name] for name in sizes if name in cfg})
        if cfg.get("branches"):
            module.branches = nn.ModuleList(map(self._make, cfg["branches"]))
        return module

    def join_parts(self, parts: Sequence[tuple[dict[str, Any], nn.Module]]) -> None:
        """Take a trunk and its branches, each as a `cfg` and a module."""
        (cfg, trunk), *branches = parts
        trunk.branches = nn.ModuleList(module for _, module in branches)
        self.build(cfg | {"branches": [own for own, _ in branches]}, trunk)

    def split_parts(self) -> list[tuple[dict[str, Any], nn.Module]]:
        """Undo `join_parts`, and give what it took."""
        modules, self._model.branches = getattr(self._model, "branches", ()), nn.ModuleList()
        cfgs, self.cfg = self.cfg.get("branches", ()), self.cfg | {"branches": []}
        return [(self.cfg, self._model), *zip(cfgs, modules, strict=True)]

    def part(self, number: int) -> "TorchShim":
        """Give a shim that runs the trunk, which is part 0, or a branch. It shares the weights."""
        if not number:
            return self
        shim = TorchShim(self._build, precision=self._precision)
        shim.cfg, shim._model = self.cfg["branches"][number - 1], self._model.branches[number - 1]
        shim.gpu_scale = self.gpu_scale
        return shim

    def tensor(self, array: Any) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def zeros(self, *shape: int) -> Tensor:
        return torch.zeros(shape, device=self.device)

    def take(self, rows: Tensor, index: NDArray) -> Tensor:
        """Pick rows. Unlike `rows[index]`, this sums their gradient in a fixed order."""
        return rows.index_select(0, self.tensor(index.ravel())).unflatten(0, index.shape)

    def run(self, entry_point: str, *inputs: Any) -> Any:
        """Call a method of the module on arrays, inside `running`."""
        device = self.device
        tensors = (x if x is None else torch.as_tensor(x, device=device) for x in inputs)
        return getattr(self._model, entry_point)(*tensors)

    def run_each(
        self, entry_point: str, calls: Iterable[tuple[Any, Sequence[Any]]]
    ) -> Iterator[tuple[Any, Any]]:
        return ((key, self.run(entry_point, *inputs)) for key, inputs in calls)

    def numpy(self, array: Tensor) -> NDArray:
        return array.numpy(force=True)

    @contextmanager
    def running(self, *, is_train: bool, dropout: float) -> Iterator[Any]:
        """Yield the module in the right mode and precision. It rests in evaluation mode."""
        dtype = self.dtype
        autocast = torch.autocast(self.device.type, dtype=dtype, enabled=dtype != torch.float32)
        if is_train:
            for layer in self._model.train().modules():
                if isinstance(layer, nn.Dropout):
                    layer.p = dropout
                elif isinstance(layer, nn.MultiheadAttention | nn.LSTM):
                    layer.dropout = dropout
        try:
            with torch.set_grad_enabled(is_train), autocast:
                yield self._model
        finally:
            if is_train:
                self._model.eval()

    def for_prediction(self) -> Any:
        """On a CPU in bfloat16, a copy with such weights, which spares autocast's conversions."""
        if self.device.type != "cpu" or self.dtype != torch.bfloat16:
            return self._model
        if self._reduced is None:
            self._reduced = with_weights_in(self._model, torch.bfloat16)
        return self._reduced

    def changed(self) -> None:
        self._reduced = None

    def restart_optimizer(self) -> None:
        self.updater.restart_optimizer()

    def finish_update(self, optimizer: Optimizer) -> None:
        self.updater.finish_update(optimizer)

    def _weights(self) -> list[tuple[str, Any]]:
        return [] if self._model is None else list(self._model.named_parameters())

    def use_params(self, params: dict[tuple[int, str], Any]) -> AbstractContextManager[None]:  # type: ignore[override]
        return self.updater.use_params(params)

    def to_device(self, device_type: str, device_id: int) -> None:
        self._reduced = None
        if self._model is not None:
            self._move(torch.device("cpu" if device_type == "cpu" else f"cuda:{device_id}"))

    def to_bytes(self) -> bytes:
        weights = None
        if self._model is not None:
            # The copies untie shared weights, which safetensors refuses.
            state = self._model.state_dict().items()
            weights = safetensors.torch.save({k: v.cpu().contiguous().clone() for k, v in state})
        return srsly.msgpack_dumps({"cfg": self.cfg, "weights": weights})

    def from_bytes(self, data: bytes) -> Self:
        saved = srsly.msgpack_loads(data)
        if saved["weights"] is not None:
            self.build(saved["cfg"])
            self._model.load_state_dict(safetensors.torch.load(saved["weights"]))
        return self


def share_updater(model: Model) -> None:
    """Give all of a model's shims one `Updater`. Their places in the tree name the blocks."""
    places = ((i, j, x) for i, node in enumerate(model.walk()) for j, x in enumerate(node.shims))
    blocks = {f"{i}/{j}": shim for i, j, shim in places if isinstance(shim, TorchShim)}
    updater = Updater(blocks)
    for shim in blocks.values():
        shim.updater = updater
