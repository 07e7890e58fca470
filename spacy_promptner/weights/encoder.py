"""Word states from a Hugging Face encoder that the component holds itself."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, Self

import torch
from torch import Tensor, nn

from ..core.arrays import Sequences
from ..core.defaults import ENCODER
from ..nn.branch import stack_of
from ..nn.devices import upload
from ..nn.encoder import WordEncoder
from ..preprocess.sequences import Collator, Pieces, call_cost
from .block import Block
from .layers import first_layers
from .precision import Precision, in_bfloat16
from .pretrained import (
    check_layers,
    explained,
    gains_from_context,
    load_config,
    load_pretrained,
    load_tokenizer,
    position_limit,
    rebuild,
    without_paths,
)

_CONTEXT = 256  # pieces


class Encoder(Block):
    """The encoder with its tokenizer. Both are saved, so that loading needs no network."""

    name = "promptner-encoder"

    def __init__(self, precision: Precision, **settings: Any) -> None:
        super().__init__(_rebuild, precision=precision)
        self.settings = SimpleNamespace(**settings)

    @property
    def width(self) -> int:
        return int(self.module.transformer.config.hidden_size)

    @property
    def reads_context(self) -> bool:
        """Whether it is to get whole documents. Training may yet find that there are none."""
        if self.module is not None:
            return bool(self.collator.context)
        if self.settings.context is not None:
            return bool(self.settings.context)
        name, layers = self.settings.name, self.settings.layers
        with suppress(ValueError):  # which `initialize` explains, unless it starts from a source
            return name != ENCODER and gains_from_context(load_config(name), layers)
        return False

    def fit_context(self, is_shown: Callable[[], bool]) -> None:
        """Record the context. If that is left open, a large encoder gets what its data shows."""
        context = self.settings.context
        if context is None and gains_from_context(self.module.transformer.config):
            context = self.cfg.get("context") or _CONTEXT * is_shown()
        if context is not None:
            self.build(self.cfg | {"context": context}, self.module)

    def initialize(self) -> Self:
        """Load the pretrained weights."""
        name, layers, design = self.settings.name, self.settings.layers, self.settings.design
        check_layers(name, layers)
        transformer, files = load_pretrained(name)
        transformer = first_layers(transformer, layers)
        config = transformer.config.to_json_string(use_diff=False)
        with explained(name), torch.random.fork_rng(devices=[]):
            module = WordEncoder(transformer, **design).eval()
            module.try_out()  # some families take no vectors as their input, or need more
        self.build({"config": config, "tokenizer": files, **design}, module)
        return self

    def build(self, cfg: dict[str, Any], module: Any = None) -> None:
        cfg = without_paths(cfg)
        module, tokenizer = module or self.make(cfg), load_tokenizer(cfg["tokenizer"])
        transformer, context = module.transformer, self.settings.context
        context = cfg.get("context", 0) if context is None else context
        window = max(self.settings.window, context)
        most = min(window, position_limit(transformer) or window)
        waste = call_cost(transformer.config.hidden_size * (1 + len(module.branches)))
        self.collator = Collator(
            tokenizer, most, self.settings.batch_pieces, waste, min(context, most)
        )
        module.mask_id = tokenizer.mask
        super().build(cfg, module)

    def move(self, device: torch.device | str) -> None:
        super().move(device)
        if self.module is None:
            return
        self.module.dtype, is_fixed = self.dtype, self.is_on_gpu or self.settings.compile
        # A dense gradient is as large as the vocabulary's table, of which a step uses little.
        self.module.transformer.get_input_embeddings().sparse = (
            self.device.type == "cpu" and not is_fixed
        )
        if is_fixed:
            self.set_mode(None)
            self.module.try_square_masks(self.collator.max_pieces)
            self.changed()

    def _for_mode(self, dropout: float | None) -> Any:
        """Also add noise and mask pieces, in an update that has dropout."""
        self.module.noise = self.settings.noise * bool(dropout)
        self.module.mask_rate = self.settings.mask_rate * bool(dropout)
        if dropout is not None or self.dtype != torch.bfloat16 or self.device.type != "cpu":
            return self.module
        with torch.inference_mode(False):
            return in_bfloat16(self.module)

    def set_learners(self, branches: list[int]) -> None:
        if branches != self.module.learners:
            self.module.learners = branches
            self.module.train(self.module.training)

    def set_branches(self, parents: Sequence[int]) -> None:
        """Make each branch from the top layers of another. 0 is the transformer."""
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

    def read(
        self, sequences: Sequence[Pieces], **options: Any
    ) -> Iterator[tuple[list[int], Tensor, Sequences]]:
        """Yield groups of sequences, inside `running`: their indices, states and padded pieces.

        options: For `WordEncoder.read`.
        """
        config, collated = (
            self.module.transformer.config,
            list(self.collator.collate(sequences, self.scale)),
        )
        has_types = self.collator.tokenizer.has_types and getattr(config, "type_vocab_size", 0) > 1
        groups = [x if has_types and x.types.any() else x._replace(types=None) for _, x in collated]
        tensors = upload(groups, self.device)
        read = self.module.read(tensors, **options) if tensors else ()
        for (group, _), states, pieces in zip(collated, read, tensors, strict=True):
            yield group, states.float(), pieces


def own_encoder(encoder: Any, needs: str, remedy: str) -> Encoder:
    """Refuse a listener, for a model that `needs` to add something to the encoder's input."""
    if not isinstance(encoder, Encoder):
        raise ValueError(
            f"{needs}, and a listener cannot add to its transformer's input. In the model's "
            f'encoder section, set @architectures = "spacy-promptner.Encoder.v1", or {remedy}.'
        )
    if encoder.settings.context:
        raise ValueError(f"{needs}, so its encoder cannot have a context. Set context = null.")
    return encoder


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
