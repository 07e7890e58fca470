"""Word states from a Hugging Face encoder that the component holds itself."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, cast

import numpy
import torch
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model, torch2xp
from thinc.types import Floats2d
from torch import Tensor

from ...nn.encoder import Pieces, WordEncoder, letter_case
from ...preprocess.sequences import Cutter
from ...preprocess.tokenizer import MAX_WORD_PIECES, PieceSplitter
from ..precision import Precision
from ..shim import TorchShim
from .pretrained import DEFAULT_ENCODER, load_pretrained, position_limit, rebuild, suggested_rate

_MIN_WINDOW = MAX_WORD_PIECES + 8

Piece = tuple[int, int]
"""An id, and the `letter_case` of its word."""

Row = list[tuple[int, int, int]]
"""A sequence: each piece's id, the word that it counts towards or else -1, and its letter case."""


@registry.architectures("spacy-promptner.Encoder.v1")
def build_encoder_v1(
    name: str = DEFAULT_ENCODER,
    window: int = 128,
    batch_pieces: int = 2048,
    precision: Precision = "auto",
    last_layers: int = 4,
    case_vectors: bool = True,
    mask_rate: float = 0.08,
    noise: float = 0.3,
) -> Model[list[Doc], list[Floats2d]]:
    """Build a layer that gives each token a vector; whitespace tokens get zeros.

    name: A model on the Hugging Face hub, or a folder. Only initialisation reads it.
    window: The most word pieces in one sequence, special tokens included.
    batch_pieces: The most pieces in one call of the encoder, which bounds its memory.
    last_layers: Average the states of this many layers.
    case_vectors: Add a learned vector for the word's letter case to each input piece.
    mask_rate: The share of pieces to hide in an update that has dropout.
    noise: The Gaussian noise on the input vectors in such an update, as a share of their spread.
    """
    if window < _MIN_WINDOW:
        raise ValueError(f"The encoder's window is {window} pieces. Set at least {_MIN_WINDOW}.")
    if last_layers < 1 or not 0 <= mask_rate < 1:
        raise ValueError(
            f"The encoder has last_layers = {last_layers} and mask_rate = {mask_rate}. "
            "Set at least 1 layer, and a rate from 0 to below 1."
        )
    if noise < 0:
        raise ValueError(f"The encoder has noise = {noise}. Set 0 or more.")
    design = {"last_layers": last_layers, "case_vectors": case_vectors}
    return Model(
        "promptner-encoder",
        _forward,
        init=_initialize,
        dims={"nO": None},
        attrs={"dropout_rate": 0.0, "suggested_rate": None, "design": design},
        shims=[EncoderShim(name, window, batch_pieces, precision, mask_rate, noise)],
    )


class EncoderShim(TorchShim):
    """The encoder with its tokenizer. Both are saved, so that loading needs no network."""

    def __init__(
        self,
        name: str,
        window: int,
        batch_pieces: int,
        precision: Precision,
        mask_rate: float,
        noise: float,
    ) -> None:
        super().__init__(_rebuild, precision=precision)
        self.name = name
        self.window = window
        self.batch_pieces = batch_pieces
        self.mask_rate = mask_rate
        self.noise = noise

    def running(self, *, is_train: bool, dropout: float) -> AbstractContextManager[Any]:  # type: ignore[override]
        if is_train:
            self.module.noise = self.noise if dropout else 0.0
        return super().running(is_train=is_train, dropout=dropout)

    def load_pretrained(self, design: dict[str, Any]) -> None:
        transformer, tokenizer = load_pretrained(self.name)
        config = transformer.config.to_json_string(use_diff=False)
        files = PieceSplitter(tokenizer).to_files()
        cfg = {"config": config, "tokenizer": files, **design}
        self.build(cfg, WordEncoder(transformer, **design))

    def build(self, cfg: dict[str, Any], module: Any = None) -> None:
        super().build(cfg, module)
        self.splitter = PieceSplitter.from_files(cfg["tokenizer"])

    def add_vectors(self, count: int) -> list[int]:
        """Add learned input vectors, from the unused ones if there are enough. RETURNS: Ids."""
        self.module.add_vectors(count, self.splitter.unused())
        self.cfg = {**self.cfg, "n_added": count}
        return [-1 - i for i in range(count)]

    def keep_first(self) -> None:
        """From now on, `read` gives each row's first state and no other."""
        self.module.keep_first()
        self.cfg = {**self.cfg, "first_only": True}

    @property
    def max_pieces(self) -> int:
        return min(self.window, position_limit(self.module.transformer) or self.window)

    def split(self, words: list[str]) -> list[list[Piece]]:
        split = zip(self.splitter(words), map(letter_case, words), strict=True)
        return [[(piece, case) for piece in pieces] for pieces, case in split]

    @property
    def cutter(self) -> Cutter:
        width = self.module.transformer.config.hidden_size
        return Cutter(self.splitter, self.max_pieces, self.batch_pieces, width)

    def to_batches(self, docs: list[Doc]) -> list[Pieces]:
        device = self.device
        return [Pieces(*(part.to(device) for part in each[:4])) for each in self.cutter.cut(docs)]

    def read(
        self,
        rows: Sequence[Row],
        *,
        hide: bool = False,
        n_hidden: int = 0,
        second_texts: Sequence[int] = (),
    ) -> Iterator[tuple[list[int], Tensor, Pieces]]:
        """Yield groups of rows: their indices, their pieces' states, and the padded pieces.

        hide: Mask pieces at the `mask_rate`.
        n_hidden: This many leading pieces read the others, but the others do not read them.
        second_texts: If the rows are pairs of texts, where the second starts in each.
        """
        n_types = getattr(self.module.transformer.config, "type_vocab_size", 0)
        groups = self.cutter.group([len(row) for row in rows])
        batches = []
        for group in groups:
            batch = self.pad([rows[i] for i in group])
            if second_texts and self.splitter.has_types and n_types > 1:
                starts = batch.ids.new_tensor([second_texts[i] for i in group])
                batch = batch._replace(types=(batch.mask.cumsum(1) > starts[:, None]).long())
            batches.append(self.hide_pieces(batch) if hide else batch)
        return zip(groups, self.module.read(batches, n_hidden), batches, strict=True)

    def pad(self, rows: Sequence[Row]) -> Pieces:
        shape = (len(rows), max(map(len, rows)))
        ids = numpy.full(shape, self.splitter.padding, dtype="int64")
        mask, cases = numpy.zeros((2, *shape), dtype="int64")
        words = numpy.full(shape, -1, dtype="int64")
        for i, row in enumerate(rows):
            n = len(row)
            ids[i, :n], words[i, :n], cases[i, :n] = zip(*row, strict=True)
            mask[i, :n] = 1
        return Pieces(*map(self.tensor, (ids, mask, words, cases)))

    def hide_pieces(self, batch: Pieces) -> Pieces:
        """Mask some of the words' pieces, so that training cannot just memorise names."""
        drawn = torch.rand(batch.ids.shape, device=batch.ids.device) < self.mask_rate
        ids = batch.ids.masked_fill(drawn & (batch.words >= 0), self.splitter.mask)
        return batch._replace(ids=ids)


def special(ids: Sequence[int]) -> Row:
    """Lay out tokens that are part of no word."""
    return [(piece, -1, 0) for piece in ids]


def own_encoder(encoder: Model, needs: str, remedy: str) -> EncoderShim:
    """Refuse a listener, for a model that `needs` to add something to the encoder's input."""
    if not (encoder.shims and isinstance(encoder.shims[0], EncoderShim)):
        raise ValueError(
            f"{needs}, and a listener cannot add to its transformer's input. In the model's "
            f'encoder section, set @architectures = "spacy-promptner.Encoder.v1", or {remedy}.'
        )
    return encoder.shims[0]


def _rebuild(config: str, tokenizer: dict[str, bytes], **design: Any) -> WordEncoder:
    return WordEncoder(rebuild(config), **design)


def _initialize(model: Model, X: Any = None, Y: Any = None) -> None:
    shim = cast(EncoderShim, model.shims[0])
    shim.load_pretrained(model.attrs["design"])
    config = shim.module.transformer.config
    model.set_dim("nO", config.hidden_size, force=True)
    model.attrs["suggested_rate"] = suggested_rate(config)


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    shim = cast(EncoderShim, model.shims[0])
    lengths = [len(doc) for doc in docs]
    batches = shim.to_batches(docs)
    if not batches:
        return [model.ops.alloc2f(n, model.get_dim("nO")) for n in lengths], lambda d_states: []
    dropout = model.attrs["dropout_rate"]
    if is_train and dropout:
        batches = [shim.hide_pieces(batch) for batch in batches]
    with shim.running(is_train=is_train, dropout=dropout) as encoder:
        states = (encoder if is_train else shim.for_prediction())(batches, sum(lengths))

    def backprop(d_states: list[Floats2d]) -> list[Doc]:
        shim.backward(states, shim.tensor(model.ops.xp.concatenate(d_states)))
        return []

    by_doc = [torch2xp(part, ops=model.ops) for part in states.detach().split(lengths)]
    return cast(list[Floats2d], by_doc), backprop
