"""Word states from a Hugging Face encoder that the component holds itself."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from types import SimpleNamespace
from typing import Any, cast

import torch
from spacy.util import registry
from thinc.api import Model
from torch import Tensor, nn

from ...core.defaults import BATCH_PIECES, ENCODER
from ...nn.branch import stack_of
from ...nn.encoder import PieceBatch, WordEncoder, pool_words
from ...preprocess.sequences import Collator, PaddedPieces, Pieces, SentenceBatch
from ...preprocess.tokenizer import MAX_WORD_PIECES
from ...preprocess.words import Words
from .. import loop
from ..interface import Task, make_layer, no_backprop
from ..precision import Precision
from ..shim import TorchShim
from .layers import first_layers
from .pretrained import (
    check_layers,
    explained,
    load_pretrained,
    load_tokenizer,
    position_limit,
    rebuild,
    suggested_rate,
    without_paths,
)

_MIN_WINDOW = MAX_WORD_PIECES + 8


@registry.architectures("spacy-promptner.Encoder.v1")
def build_encoder_v1(
    name: str = ENCODER,
    window: int = 128,
    batch_pieces: int = BATCH_PIECES,
    precision: Precision = "auto",
    last_layers: int = 4,
    case_vectors: bool = True,
    mask_rate: float = 0.08,
    noise: float = 0.3,
    layers: int | None = None,
) -> Model:
    """Build a layer that gives each word a state. docs/reference.md explains each setting."""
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
    sizes = {"window": window, "batch_pieces": batch_pieces, "layers": layers}
    shim = EncoderShim(precision, name=name, mask_rate=mask_rate, noise=noise, **sizes)
    attrs = {"suggested_rate": None, "design": design, "reads_words": True}
    return make_layer("promptner-encoder", _forward, _initialize, shim, **attrs)


class EncoderShim(TorchShim):
    """The encoder with its tokenizer. Both are saved, so that loading needs no network."""

    def __init__(self, precision: Precision, **settings: Any) -> None:
        super().__init__(_rebuild, precision=precision)
        self.settings = SimpleNamespace(**settings)
        self._masks = False

    def running(self, *, is_train: bool, dropout: float) -> AbstractContextManager[Any]:  # type: ignore[override]
        """Also add noise and mask pieces, in an update that has dropout."""
        if is_train:
            self.module.noise, self._masks = self.settings.noise * bool(dropout), bool(dropout)
        return super().running(is_train=is_train, dropout=dropout)

    def load_pretrained(self, design: dict[str, Any]) -> None:
        check_layers(self.settings.name, self.settings.layers)
        transformer, files = load_pretrained(self.settings.name)
        transformer = first_layers(transformer, self.settings.layers)
        config = transformer.config.to_json_string(use_diff=False)
        cfg = {"config": config, "tokenizer": files, **design}
        with explained(self.settings.name), torch.random.fork_rng(devices=[]):
            module = WordEncoder(transformer, **design).eval()
            module.try_out()  # some families take no vectors as their input, or need more
        self.build(cfg, module)

    def build(self, cfg: dict[str, Any], module: Any = None) -> None:
        super().build(cfg := without_paths(cfg), module)
        transformer, tokenizer = self.module.transformer, load_tokenizer(cfg["tokenizer"])
        window = self.settings.window
        width = transformer.config.hidden_size * (1 + len(self.module.branches))
        most = min(window, position_limit(transformer) or window)
        self._collator = Collator(tokenizer, most, self.settings.batch_pieces, width)

    @property
    def collator(self) -> Collator:
        return self._collator._replace(scale=self.scale)

    def set_branches(self, parents: Sequence[int]) -> None:
        """Make each branch from the top layers of a part. 0 is the transformer."""
        depth = self.module.set_branches(parents, self.cfg.get("branch_depth"))
        own = {"n_branches": len(parents), "branch_depth": depth, "branch_steps": self.module.steps}
        self.build(self.cfg | own, self.module)

    def renew_last_branch(self) -> None:
        """Give it the pretrained weights, since tuning blurs the words that were no entity."""
        branch, name = self.module.branches[-1], self.settings.name
        depth = self.module.transformer.config.num_hidden_layers
        try:
            pretrained = load_pretrained(name)[0]
            layers = list(stack_of(pretrained) or ())[depth - self.cfg["branch_depth"] : depth]
            steps = map(pretrained.get_submodule, self.module.steps[-1])
            weights = nn.ModuleList([*layers, *steps]).state_dict()
        except (ValueError, AttributeError):
            weights = {}
        if _shapes(weights) == _shapes(branch.state_dict()):
            branch.load_state_dict(weights)
        else:
            warnings.warn(
                f"The source was made from the encoder '{name}', which cannot be loaded as it was. "
                "So the new label starts from the tuned layers, and may need more examples. If "
                "the encoder is a local folder, name it with --encoder.",
                stacklevel=1,
            )

    def add_vectors(self, count: int) -> list[int]:
        """Add learned input vectors, and give their ids."""
        self.module.add_vectors(count, self.collator.tokenizer.unused())
        self.cfg = {**self.cfg, "n_added": count}
        return [-1 - i for i in range(count)]

    def encode(self, batches: Iterable[SentenceBatch]) -> Iterator[tuple[SentenceBatch, Tensor]]:
        """Yield each batch with its words' states, inside `running`."""
        if self.module.training:
            batches = list(batches)
            read = self._read([batch.pieces for batch in batches])
            for batch, (states, pieces) in zip(batches, read, strict=True):
                yield batch, pool_words(states, pieces.words, self.tensor(batch.counts))
            return
        module = self.for_prediction()
        for batch in batches:
            inputs = *self.tensors_of(batch.pieces)[:4], self.tensor(batch.counts)
            yield batch, module.encode(*inputs)

    def read(
        self, sequences: Sequence[Pieces], **options: Any
    ) -> Iterator[tuple[list[int], Tensor, PieceBatch]]:
        """Yield groups of sequences, inside `running`: their indices, states and padded pieces.

        options: For `WordEncoder.read`.
        """
        collated = list(self.collator.collate(sequences))
        read = self._read([padded for _, padded in collated], **options)
        return ((group, *pair) for (group, _), pair in zip(collated, read, strict=True))

    def _read(
        self, batches: list[PaddedPieces], **options: Any
    ) -> Iterable[tuple[Tensor, PieceBatch]]:
        tensors = list(map(self.tensors_of, batches))
        read = self.module.read(tensors, **options) if tensors else ()
        return zip((states.float() for states in read), tensors, strict=True)

    def tensors_of(self, padded: PaddedPieces) -> PieceBatch:
        """In training, mask some of the words' pieces, so that it cannot just memorise names."""
        ids, mask, cases, words = map(self.tensor, padded[:4])
        tokenizer, config = self.collator.tokenizer, self.module.transformer.config
        if self.module.training and self._masks:
            drawn = torch.rand(ids.shape, device=ids.device) < self.settings.mask_rate
            ids = ids.masked_fill(drawn & (words >= 0), tokenizer.mask)
        has_types = tokenizer.has_types and getattr(config, "type_vocab_size", 0) > 1
        types = self.tensor(padded.types) if has_types and padded.types.any() else None
        return PieceBatch(ids, mask, cases, words, types)


def own_encoder(encoder: Model, needs: str, remedy: str) -> EncoderShim:
    """Refuse a listener, for a model that `needs` to add something to the encoder's input."""
    if not (encoder.shims and isinstance(encoder.shims[0], EncoderShim)):
        raise ValueError(
            f"{needs}, and a listener cannot add to its transformer's input. In the model's "
            f'encoder section, set @architectures = "spacy-promptner.Encoder.v1", or {remedy}.'
        )
    return encoder.shims[0]


def _shapes(weights: dict[str, Tensor]) -> dict[str, torch.Size]:
    return {name: weight.shape for name, weight in weights.items()}


def _rebuild(
    config: str,
    last_layers: int,
    case_vectors: bool,
    n_added: int = 0,
    n_branches: int = 0,
    branch_depth: int | None = None,
    branch_steps: list[list[str]] | None = None,
) -> WordEncoder:
    encoder = WordEncoder(rebuild(config), last_layers, case_vectors, n_added)
    if n_branches:  # those saved without `branch_steps` were trained without any
        encoder.set_branches([0] * n_branches, branch_depth, branch_steps or [[]] * n_branches)
    return encoder


def _initialize(model: Model, task: Task) -> None:
    shim = cast(EncoderShim, model.shims[0])
    shim.load_pretrained(model.attrs["design"])
    config = shim.module.transformer.config
    model.set_dim("nO", config.hidden_size, force=True)
    model.attrs["suggested_rate"] = suggested_rate(config)


def _forward(model: Model, words: Words, is_train: bool) -> tuple[Tensor, Callable]:
    shim = cast(EncoderShim, model.shims[0])
    with shim.running(is_train=is_train, dropout=model.attrs["dropout_rate"]):
        return loop.encode(shim, words), no_backprop
