"""Word states from an int8 encoder in ONNX Runtime, which `export` puts in a pipeline."""

import os
from collections.abc import Callable, Iterable, Iterator
from threading import Lock
from typing import Any, Self, cast

import numpy
import srsly
from numpy.typing import NDArray
from spacy.util import registry
from thinc.api import Model, Shim

from ...core.defaults import BATCH_PIECES
from ...preprocess.sequences import Collator, SentenceBatch
from ...preprocess.words import Words
from ...util.extras import require_extra
from .. import loop
from ..interface import make_layer, no_backprop
from .pretrained import load_tokenizer

INPUTS = ("ids", "mask", "cases")
ARCHITECTURE = "spacy-promptner.OnnxEncoder.v1"
NO_TRAINING = (
    "An exported pipeline cannot be trained. Train the pipeline that it was exported from, "
    "and export that again."
)
_SESSION_LOCK = Lock()


@registry.architectures(ARCHITECTURE)
def build_onnx_encoder_v1(batch_pieces: int = BATCH_PIECES) -> Model:
    """Build a layer that predicts as `Encoder.v1` does. Its graph comes with the saved weights."""
    shim = OnnxShim(batch_pieces)
    return make_layer("promptner-onnx-encoder", _forward, _refuse_training, shim, reads_words=True)


class OnnxShim(Shim):
    """Run the graph on the CPU, with as many threads as torch has."""

    def __init__(self, batch_pieces: int) -> None:
        super().__init__(None)
        self._batch_pieces = batch_pieces
        self._graph = b""
        self._sessions: dict[tuple[int, int], Any] = {}

    def build(self, cfg: dict[str, Any], graph: bytes) -> None:
        """Take a graph, and in `cfg` the tokenizer's files, `max_pieces` and `width`."""
        self.cfg, self._graph, self._sessions = cfg, graph, {}
        tokenizer = load_tokenizer(cfg["tokenizer"])
        self.collator = Collator(tokenizer, cfg["max_pieces"], self._batch_pieces, cfg["width"])

    def zeros(self, *shape: int) -> NDArray[numpy.float32]:
        return numpy.zeros(shape, "float32")

    def encode(self, batches: Iterable[SentenceBatch]) -> Iterator[tuple[SentenceBatch, NDArray]]:
        """Yield each batch with its words' states. The graph gives those of the pieces."""
        session = self._session()
        for batch in batches:
            feed = {each.name: getattr(batch.pieces, each.name) for each in session.get_inputs()}
            states, words = session.run(None, feed)[0], batch.pieces.words.ravel()
            by_word = words.argsort(kind="stable")[len(words) - batch.counts.sum() :]
            firsts = batch.counts.cumsum() - batch.counts
            sums = numpy.add.reduceat(states.reshape(len(words), -1)[by_word], firsts)
            yield batch, sums / batch.counts[:, None].astype("float32")

    def _session(self) -> Any:
        """A forked worker keeps its parent's session unused: freeing it waits for lost threads."""
        import onnxruntime
        import torch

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


def _refuse_training(*_: Any) -> None:
    raise ValueError(NO_TRAINING)


def _forward(model: Model, words: Words, is_train: bool) -> tuple[NDArray, Callable]:
    if is_train:
        _refuse_training()
    return loop.encode(cast(OnnxShim, model.shims[0]), words), no_backprop
