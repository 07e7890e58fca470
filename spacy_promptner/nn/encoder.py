"""A pretrained encoder, with what we add to its input and make of its layers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from math import ceil
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, layer_norm

from .branch import TopLayers, final_steps, recording, stack_of, watch

_BRANCH_SHARE = 1 / 3  # of the layers
_CASE_GAIN = 3.0  # the case vectors start at 0, and the encoder's rate alone is too slow for them
_ALL = slice(None)


class PieceBatch(NamedTuple):
    """`PaddedPieces` as tensors. `types` is None unless some piece has a type that is read."""

    ids: Tensor
    mask: Tensor
    cases: Tensor
    words: Tensor
    types: Tensor | None = None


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
        self.noise = 0.0  # in training, as a share of the input vectors' spread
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
        return next(self.read([PieceBatch(ids, torch.ones_like(ids), 0 * ids, ids)]))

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

    def encode(
        self, ids: Tensor, mask: Tensor, cases: Tensor, words: Tensor, counts: Tensor
    ) -> Tensor:
        """Turn a `SentenceBatch` into (words, width) states. An entry point."""
        return pool_words(next(self.read([PieceBatch(ids, mask, cases, words)])), words, counts)

    def read(
        self,
        batches: Sequence[PieceBatch],
        attention_mask: Callable[[Tensor], Any] = lambda mask: mask,
        kept: slice = _ALL,
    ) -> Iterator[Tensor]:
        """Yield each batch's (sequences, pieces, width) states.

        attention_mask: Makes the transformer's from a batch's `mask`.
        kept: The pieces whose states are wanted.
        """
        embedded: Iterable[Tensor]
        if self.training:
            # A dense gradient is as large as the vocabulary's table, of which a step uses little.
            self.transformer.get_input_embeddings().sparse = batches[0].ids.is_cpu
            joined = self._embed(torch.cat([batch.ids.flatten() for batch in batches]))
            if self.noise and 0 in self.learners:
                joined = joined + torch.randn_like(joined) * self.noise * joined.detach().std()
            embedded = joined.split([batch.ids.numel() for batch in batches])
        else:
            embedded = (self._embed(batch.ids) for batch in batches)
        for batch, vectors in zip(batches, embedded, strict=True):
            vectors = vectors.view(*batch.ids.shape, -1)
            if self.cases is not None:
                vectors = vectors + _CASE_GAIN * embedding(batch.cases, self.cases)
            types = {} if batch.types is None else {"token_type_ids": batch.types}
            mask = attention_mask(batch.mask)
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


def pool_words(states: Tensor, words: Tensor, counts: Tensor) -> Tensor:
    """Average each word's pieces. Those of no word gather in a row that is then dropped."""
    flat = states.flatten(0, 1).float()
    sums = flat.new_zeros(counts.shape[0] + 1, flat.shape[1])
    return sums.index_add_(0, words.flatten() + 1, flat)[1:] / counts[:, None]
