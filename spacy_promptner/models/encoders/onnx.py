"""Word states from an encoder in ONNX Runtime, which `export` puts in a pipeline."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self, cast

import numpy
import srsly
from numpy.typing import NDArray
from spacy.util import registry
from thinc.api import Model

from ...core.defaults import BATCH_PIECES
from ...preprocess.sequences import Collator, SentenceBatch
from ...preprocess.tokenizer import BareTokenizer
from ...preprocess.words import Words
from ...util.extras import require_extra
from .. import loop
from ..graph import Graph, GraphShim, refuse_training
from ..interface import make_layer, no_backprop
from .pretrained import load_tokenizer

INPUTS = ("ids", "mask", "cases")


@registry.architectures("spacy-promptner.OnnxEncoder.v1")
def build_onnx_encoder_v1(batch_pieces: int = BATCH_PIECES) -> Model:
    """Build a layer that predicts as `Encoder.v1` does. Its graph comes with the saved weights."""
    shim = OnnxEncoderShim(batch_pieces)
    return make_layer("promptner-onnx-encoder", _forward, refuse_training, shim, reads_words=True)


class OnnxEncoderShim(GraphShim):
    def __init__(self, batch_pieces: int) -> None:
        super().__init__()
        self._batch_pieces = batch_pieces
        self.graph = Graph(b"")

    def build(self, cfg: dict[str, Any], graph: bytes) -> None:
        """Take a graph, and in `cfg` its `max_pieces` and `width`.

        The tokenizer is there as `bare`, or else as transformers' files in `tokenizer`.
        """
        self.cfg, self.graph = cfg, Graph(graph)
        bare = cfg.get("bare")
        tokenizer = BareTokenizer(**bare) if bare else load_tokenizer(cfg["tokenizer"])
        self.collator = Collator(tokenizer, cfg["max_pieces"], self._batch_pieces, cfg["width"])

    def encode(self, batches: Iterable[SentenceBatch]) -> Iterator[tuple[SentenceBatch, NDArray]]:
        """Yield each batch with its words' states. The graph gives those of the pieces."""
        for batch, (states,) in self.graph.run_each((x, x.pieces._asdict()) for x in batches):
            yield batch, _pool(states, batch)

    def to_bytes(self) -> bytes:
        return srsly.msgpack_dumps({"cfg": self.cfg, "graph": self.graph.data})

    def from_bytes(self, data: bytes) -> Self:
        require_extra("onnx", "An exported pipeline", "onnxruntime", "tokenizers")
        saved = srsly.msgpack_loads(data)
        self.build(saved["cfg"], saved["graph"])
        return self


def _pool(states: NDArray, batch: SentenceBatch) -> NDArray:
    """Average each word's pieces, which stand side by side. Most words have just one."""
    words, counts = batch.pieces.words.ravel(), batch.counts
    pieces = states.reshape(len(words), -1)
    firsts = words.argsort(kind="stable")[len(words) - counts.sum() + counts.cumsum() - counts]
    pooled = pieces[firsts]
    for step in range(1, counts.max()):
        longer = numpy.flatnonzero(counts > step)
        pooled[longer] += pieces[firsts[longer] + step]
    pooled /= counts[:, None].astype("float32")
    return pooled


def _forward(model: Model, words: Words, is_train: bool) -> tuple[NDArray, Callable]:
    if is_train:
        refuse_training()
    return loop.encode(cast(OnnxEncoderShim, model.shims[0]), words), no_backprop
