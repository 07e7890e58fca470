"""A pretrained encoder, with what we add to its input and make of its layers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from math import ceil
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, layer_norm

from ..core.arrays import Sequences
from .branch import TopLayers, final_steps, recording, stack_of, watch
from .layers import CheapAttention, suits

_BRANCH_SHARE = 1 / 3  # of the layers
_CASE_GAIN = 3.0  # the case vectors start at 0, and the encoder's rate alone is too slow for them
_ALL = slice(None)


def _as_it_is(mask: Tensor) -> Tensor:
    return mask


def _no_mask(mask: Tensor) -> None:
    return None


class WordEncoder(nn.Module):
    """Its states hold the transformer's and then each branch's, side by side."""

    def __init__(
        self, transformer: Any, last_layers: int, case_vectors: bool, n_added: int = 0
    ) -> None:
        super().__init__()
        self.transformer = transformer
        if getattr(transformer.config, "use_cache", False):  # a branch would add to a decoder's
            transformer.config.use_cache = False
        self.last_layers = last_layers
        self.dtype = torch.float32  # what it computes in, under `computing`
        self.noise = 0.0  # in training, as a share of the input vectors' spread
        self.mask_rate, self.mask_id = 0.0, 0  # in training, so that it cannot just memorise names
        self.takes_square_masks = False
        width = transformer.get_input_embeddings().embedding_dim
        self.cases = nn.Parameter(torch.zeros(4, width)) if case_vectors else None
        self.added = nn.Parameter(torch.zeros(n_added, width)) if n_added else None
        self.branches = nn.ModuleList()
        self.steps: list[list[str]] = []  # of each branch
        self.learners = [0]  # the parts that an update trains: 0 is the transformer

    def can_branch(self) -> bool:
        """Try whether a copy of the top layers gives the transformer's states. XLNet's does not."""
        if self.branches:
            return True
        if stack_of(self.transformer) is None:
            return False
        try:
            self.set_branches([0])
            halves = self.try_out().unflatten(-1, (2, -1))
        except (MemoryError, torch.OutOfMemoryError):
            raise
        except Exception:  # a family that calls its layers in another way may raise anything
            return False
        finally:
            self.branches, self.steps = nn.ModuleList(), []
        trunk, branch = layer_norm(halves, halves.shape[-1:]).unbind(-2)
        return torch.allclose(trunk, branch, atol=1e-2)

    def set_branches(
        self, parents: Sequence[int], depth: int | None = None, steps: list[list[str]] | None = None
    ) -> int:
        """Give each branch a copy of the top layers of a part, and say how many those are.

        steps: The names of each branch's final steps. By default it has its parent's.
        """
        stack = stack_of(self.transformer)
        assert stack is not None
        depth = depth or ceil(_BRANCH_SHARE * len(stack))
        if steps is None:
            known = [final_steps(self.transformer, self._last_states), *self.steps]
            steps = [known[i] for i in parents]
        tops: Iterator[Any] = (
            self.branches[i - 1]
            if i
            else [*stack[-depth:], *map(self.transformer.get_submodule, own)]
            for i, own in zip(parents, steps, strict=True)
        )
        self.branches = nn.ModuleList(TopLayers.copy(x, self.transformer.config) for x in tops)
        self.steps, self.learners = steps, [0]
        watch(stack[-depth:])
        return depth

    @torch.no_grad()
    def try_out(self) -> Tensor:
        """Give the states of a small made-up batch."""
        ids = self._made_up_ids()
        return next(self.read([Sequences(ids, torch.ones_like(ids), 0 * ids, ids)]))

    @torch.no_grad()
    def _last_states(self) -> Tensor:
        states, hidden = self._trunk(_ALL, input_ids=self._made_up_ids())
        return hidden[-1] if hidden else states

    def _made_up_ids(self) -> Tensor:
        table = self.transformer.get_input_embeddings().weight
        return torch.arange(5, 21, device=table.device).view(2, 8) % len(table)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if 0 not in self.learners:
            self.transformer.eval()
        return self

    def add_vectors(self, count: int, unused: list[int]) -> None:
        """Add input vectors that no text can collide with. Copy unused ones if there are enough."""
        table = self.transformer.get_input_embeddings().weight.detach()
        drawn = table.new_empty(count, table.shape[1]).normal_(std=0.02)
        self.added = nn.Parameter(table[unused[:count]] if len(unused) >= count else drawn)

    @property
    def is_on_cpu(self) -> bool:
        return bool(self.transformer.get_input_embeddings().weight.is_cpu)

    def computing(self) -> AbstractContextManager[Any]:
        device = self.transformer.get_input_embeddings().weight.device
        return torch.autocast(device.type, self.dtype, enabled=self.dtype != torch.float32)

    def forward(
        self, sequences: Sequence[Sequences], counts: Tensor, is_fixed: bool = False
    ) -> Tensor:
        """Average each word's pieces, given how many it has, and give (words, width) states."""
        mask: Callable = self.square_mask if self.takes_square_masks else _as_it_is
        if not is_fixed and len(sequences) == len(sequences[0].ids) == 1:
            mask = _no_mask  # a lone sequence has no padding
        width = self.transformer.config.hidden_size * (1 + len(self.branches))
        # Pieces of no word gather in a row that is then dropped.
        sums = torch.zeros(len(counts) + 1, width, device=counts.device)
        is_cheaper = self.training and suits(sums, dropout=1.0)
        with self.computing(), CheapAttention() if is_cheaper else nullcontext():
            for batch, states in zip(sequences, self.read(sequences, mask), strict=True):
                sums.index_add_(0, batch.words.flatten() + 1, states.flatten(0, 1).float())
        return sums[1:] / counts[:, None]

    def square_mask(self, real: Tensor) -> Any:
        """Given a flat mask, transformers waits for the device to see if it masks anything."""
        return attention_mask(self.transformer.config, real.bool()[:, None, None])

    @torch.no_grad()
    def try_square_masks(self, n_pieces: int) -> None:
        """Use them from now on if they give the same states. Some families take no such mask."""
        ids = self._made_up_ids().repeat(1, n_pieces // 8 + 1)[:, :n_pieces]
        real = torch.arange(n_pieces, device=ids.device).expand(2, -1) < n_pieces // 2
        real = real | (torch.arange(2, device=ids.device)[:, None] == 0)
        batch = Sequences(ids, real.long(), 0 * ids, ids)
        wanted = next(self.read([batch]))
        try:
            found = next(self.read([batch], self.square_mask))
        except (MemoryError, torch.OutOfMemoryError):
            raise
        except Exception:  # each family fails in its own way
            return
        self.takes_square_masks = torch.allclose(found[real], wanted[real], atol=1e-3)

    def read(
        self,
        batches: Sequence[Sequences],
        make_mask: Callable[[Tensor], Any] = _as_it_is,
        kept: slice = _ALL,
    ) -> Iterator[Tensor]:
        """Yield each batch's (sequences, pieces, width) states.

        make_mask: Makes the transformer's from a batch's `mask`.
        kept: The pieces whose states are wanted.
        """
        embedded: Iterable[Tensor]
        if self.training:
            ids = torch.cat([batch.ids.flatten() for batch in batches])
            if self.mask_rate:
                is_word = torch.cat([batch.words.flatten() for batch in batches]) >= 0
                drawn = torch.rand(ids.shape, device=ids.device) < self.mask_rate
                ids = ids.masked_fill(drawn & is_word, self.mask_id)
            joined = self._embed(ids)
            if self.noise and 0 in self.learners:
                spread = joined.detach().std()
                joined = joined.addcmul(torch.randn_like(joined), spread, value=self.noise)
            embedded = joined.split([batch.ids.numel() for batch in batches])
        else:
            embedded = (self._embed(batch.ids) for batch in batches)
        for batch, vectors in zip(batches, embedded, strict=True):
            vectors = vectors.view(*batch.ids.shape, -1)
            if self.cases is not None:
                vectors = vectors.add(embedding(batch.cases, self.cases), alpha=_CASE_GAIN)
            types = {} if batch.types is None else {"token_type_ids": batch.types}
            mask = make_mask(batch.mask)
            yield self._mix(kept, inputs_embeds=vectors, attention_mask=mask, **types)

    def _embed(self, ids: Tensor) -> Tensor:
        table = self.transformer.get_input_embeddings()
        if self.added is None:
            return table(ids)
        added = embedding((-1 - ids).clamp(min=0), self.added)
        return torch.where(ids[..., None] < 0, added, table(ids.clamp(min=0)))

    def _mix(self, kept: slice, **inputs: Any) -> Tensor:
        if not self.branches:
            return self._trunk(kept, **inputs)[0]
        with self._gradients_for(0), recording() as calls:
            states, hidden = self._trunk(kept, **inputs)
        parts, below = [states], [each.detach() for each in hidden[: -len(calls)]]
        for number, branch in enumerate(self.branches, 1):
            with self._gradients_for(number):
                # Longformer pads what its layers get.
                own = [each[:, : inputs["inputs_embeds"].shape[1]] for each in branch(calls)]
                parts.append(self._average([*below, *own], kept).to(states))
        return torch.cat(parts, -1)

    def _trunk(self, kept: slice, **inputs: Any) -> tuple[Tensor, Sequence[Tensor]]:
        """Give the transformer's states, and those of each layer if they are averaged."""
        output = self.transformer(**inputs, output_hidden_states=self.last_layers > 1)
        if self.last_layers == 1:
            return output.last_hidden_state[:, kept], ()
        return self._average(output.hidden_states[1:], kept), output.hidden_states[1:]

    def _average(self, hidden: Sequence[Tensor], kept: slice) -> Tensor:
        """Layers differ in scale, by orders of magnitude in an encoder that normalises last."""
        layers = torch.stack([states[:, kept] for states in hidden[-self.last_layers :]])
        return layer_norm(layers.float(), layers.shape[-1:]).mean(0)

    def _gradients_for(self, part: int) -> AbstractContextManager[Any]:
        return torch.no_grad() if self.training and part not in self.learners else nullcontext()


def attention_mask(config: Any, allowed: Tensor) -> Tensor | dict[str, Tensor]:
    """Make the `attention_mask` of a Hugging Face encoder with this config.

    It is additive, because eager attention would add a boolean mask as 0 and 1, and leak.

    allowed (sequences, 1, reader or 1, read): True where a piece may read another.
    RETURNS (sequences, 1, reader, read): One mask, or one for each type of layer if some slide.
    """
    kind = allowed.device.type
    dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else torch.float32
    read = torch.arange(allowed.shape[-1], device=allowed.device)
    reader = read[:, None]

    def additive(allowed: Tensor) -> Tensor:
        # Padding reads itself, since a row with nothing to read can turn into NaN.
        is_hidden = ~allowed & (reader != read)
        return torch.zeros_like(is_hidden, dtype=dtype).masked_fill_(
            is_hidden, torch.finfo(dtype).min
        )

    if "sliding_attention" not in (getattr(config, "layer_types", None) or ()):
        return additive(allowed)
    near = (reader - read).abs() <= config.sliding_window
    return {"full_attention": additive(allowed), "sliding_attention": additive(allowed & near)}
