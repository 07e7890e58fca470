"""Word states from an int8 encoder in ONNX Runtime, which `export` puts in a pipeline."""

import os
from collections.abc import Callable
from threading import Lock
from typing import Any, Self, cast

import srsly
import torch
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model, Shim
from thinc.types import Floats2d
from torch import Tensor

from ...nn.encoder import Pieces, pool_words
from ...preprocess.sequences import Cutter
from ...preprocess.tokenizer import PieceSplitter
from ...util.extras import require_extra

INPUTS = ("ids", "mask", "cases")
ARCHITECTURE = "spacy-promptner.OnnxEncoder.v1"
NO_TRAINING = (
    "An exported pipeline cannot be trained. Train the pipeline that it was exported from, "
    "and export that again."
)
_SESSION_LOCK = Lock()


@registry.architectures(ARCHITECTURE)
def build_onnx_encoder_v1(batch_pieces: int = 2048) -> Model[list[Doc], list[Floats2d]]:
    """Build a layer that predicts as `Encoder.v1` does. Its graph comes with the saved weights."""
    return Model(
        "promptner-onnx-encoder",
        _forward,
        init=_refuse_training,
        dims={"nO": None},
        shims=[OnnxShim(batch_pieces)],
    )


class OnnxShim(Shim):
    """Run the graph on the CPU, with as many threads as torch has."""

    def __init__(self, batch_pieces: int) -> None:
        super().__init__(None)
        self._batch_pieces = batch_pieces
        self._graph = b""
        self._sessions: dict[tuple[int, int], Any] = {}

    def build(self, cfg: dict[str, Any], graph: bytes) -> None:
        """cfg: The tokenizer's files, `max_pieces` and `width`."""
        self.cfg, self._graph, self._sessions = cfg, graph, {}
        splitter = PieceSplitter.from_files(cfg["tokenizer"])
        self.cutter = Cutter(splitter, cfg["max_pieces"], self._batch_pieces, cfg["width"])

    def encode(self, batch: Pieces) -> Tensor:
        session = self._session()
        feed = {each.name: getattr(batch, each.name).numpy() for each in session.get_inputs()}
        return torch.from_numpy(session.run(None, feed)[0])

    def _session(self) -> Any:
        """A forked worker keeps its parent's session unused: freeing it waits for lost threads."""
        import onnxruntime

        key = (os.getpid(), torch.get_num_threads())
        with _SESSION_LOCK:
            if key not in self._sessions:
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads = key[1]
                # Between calls, the cores are torch's.
                options.add_session_config_entry("session.force_spinning_stop", "1")
                self._sessions[key] = onnxruntime.InferenceSession(
                    self._graph,
                    options,
                    providers=["CPUExecutionProvider"],
                    disabled_optimizers=["SkipLayerNormFusion"],  # slower than its two parts
                )
        return self._sessions[key]

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_sessions": {}}

    def to_device(self, device_type: str, device_id: int) -> None:
        """The encoder stays on the CPU, wherever the layers after it go."""

    def to_bytes(self) -> bytes:
        return srsly.msgpack_dumps({"cfg": self.cfg, "graph": self._graph})

    def from_bytes(self, data: bytes) -> Self:
        require_extra("onnx", "An exported pipeline", "onnxruntime")
        saved = srsly.msgpack_loads(data)
        self.build(saved["cfg"], saved["graph"])
        return self


def is_exported(model: Model) -> bool:
    return any(isinstance(shim, OnnxShim) for node in model.walk() for shim in node.shims)


def _refuse_training(model: Model, X: Any = None, Y: Any = None) -> None:
    raise ValueError(NO_TRAINING)


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    if is_train:
        _refuse_training(model)
    shim, lengths = cast(OnnxShim, model.shims[0]), [len(doc) for doc in docs]
    encoded = ((batch, shim.encode(batch)) for batch in shim.cutter.cut(docs))
    states = pool_words(encoded, torch.zeros(sum(lengths), model.get_dim("nO")))
    return [model.ops.asarray2f(part.numpy()) for part in states.split(lengths)], lambda d: []
