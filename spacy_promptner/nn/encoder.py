"""A pretrained encoder, with what we add to its input and make of its layers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, layer_norm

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
    def __init__(
        self, transformer: Any, last_layers: int, case_vectors: bool, n_added: int = 0
    ) -> None:
        super().__init__()
        self.transformer = transformer
        self.last_layers = last_layers
        self.noise = 0.0  # in training, as a share of the input vectors' spread
        width = transformer.get_input_embeddings().embedding_dim
        self.cases = nn.Parameter(torch.zeros(4, width)) if case_vectors else None
        self.added = nn.Parameter(torch.zeros(n_added, width)) if n_added else None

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
            if self.noise:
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
        output = self.transformer(**inputs, output_hidden_states=self.last_layers > 1)
        if self.last_layers == 1:
            return output.last_hidden_state[:, kept]
        # Layers differ in scale, by orders of magnitude in an encoder that normalises last.
        last = output.hidden_states[1:][-self.last_layers :]
        layers = torch.stack([states[:, kept] for states in last])
        return layer_norm(layers.float(), layers.shape[-1:]).mean(0)


def pool_words(states: Tensor, words: Tensor, counts: Tensor) -> Tensor:
    """Average each word's pieces. Those of no word gather in a row that is then dropped."""
    flat = states.flatten(0, 1).float()
    sums = flat.new_zeros(counts.shape[0] + 1, flat.shape[1])
    return sums.index_add_(0, words.flatten() + 1, flat)[1:] / counts[:, None]
