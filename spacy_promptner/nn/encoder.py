"""A pretrained encoder that returns one vector per word."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, layer_norm

from .papers.masks import one_way_mask

_CASE_GAIN = 3.0  # the case vectors start at 0, and the encoder's rate alone is too slow for them
# In these, what follows a layer's attention treats each piece on its own.
_BERT_LAYERS = {"bert", "camembert", "electra", "roberta", "xlm-roberta"}


class Pieces(NamedTuple):
    """Windows of word pieces, padded on the right.

    ids (windows, pieces): Vocabulary ids. Those from -1 down stand for the added vectors.
    mask (windows, pieces): 0 on padding, otherwise 1.
    words (windows, pieces): The word that each piece counts towards. It is -1 for special
        tokens, padding, and words that the window reads only as context.
    cases (windows, pieces): The `letter_case` of each piece's word.
    types (windows, pieces): 1 in the second of two texts, if the encoder has token types.
    """

    ids: Tensor
    mask: Tensor
    words: Tensor
    cases: Tensor
    types: Tensor | None = None


def letter_case(word: str) -> int:
    """RETURNS: 0 for no capital, 1 for `Title`, 2 for `UPPER` and 3 for `mRNA`."""
    if word == word.lower():
        return 0
    if word.isupper() and len(word) > 1:
        return 2
    return 1 if word[0].isupper() else 3


def pool_words(encoded: Iterable[tuple[Pieces, Tensor]], zeros: Tensor) -> Tensor:
    """Fill (words, width) zeros with the mean state of each word's pieces, where it has any."""
    counts = zeros.new_zeros(len(zeros))
    for batch, states in encoded:
        counted = (batch.words.flatten() >= 0).nonzero()[:, 0]
        words = batch.words.flatten()[counted]
        zeros.index_add_(0, words, states.flatten(0, 1).index_select(0, counted).float())
        counts.index_add_(0, words, counts.new_ones(len(words)))
    return zeros.div_(counts.clamp(min=1)[:, None])


class WordEncoder(nn.Module):
    def __init__(
        self,
        transformer: Any,
        *,
        last_layers: int,
        case_vectors: bool,
        n_added: int = 0,
        first_only: bool = False,
    ) -> None:
        super().__init__()
        self.transformer = transformer
        self.last_layers = last_layers
        self.noise = 0.0  # in training, as a share of the input vectors' spread
        width = transformer.get_input_embeddings().embedding_dim
        self.cases = nn.Parameter(torch.zeros(4, width)) if case_vectors else None
        self.added = nn.Parameter(torch.zeros(n_added, width)) if n_added else None
        self.kept = slice(None)
        if first_only:
            self.keep_first()

    def keep_first(self) -> None:
        """Have `read` give the first piece's state alone, which spares most of the last layer."""
        self.kept = slice(1)
        config = self.transformer.config
        if config.model_type in _BERT_LAYERS and not config.chunk_size_feed_forward:
            after_attention = self.transformer.encoder.layer[-1].attention.output
            after_attention.register_forward_pre_hook(_first_pieces)

    def add_vectors(self, count: int, unused: list[int]) -> None:
        """Add input vectors that no text can collide with. Copy unused ones if there are enough."""
        table = self.transformer.get_input_embeddings().weight.detach()
        drawn = table.new_empty(count, table.shape[1]).normal_(std=0.02)
        self.added = nn.Parameter(table[unused[:count]] if len(unused) >= count else drawn)

    def forward(self, batches: Sequence[Pieces], n_words: int) -> Tensor:
        """RETURNS (words, width): What `pool_words` makes of the batches."""
        width = self.transformer.config.hidden_size
        sums = torch.zeros(n_words, width, device=batches[0].ids.device)
        return pool_words(zip(batches, self.read(batches), strict=True), sums)

    def read(self, batches: Sequence[Pieces], n_hidden: int = 0) -> Iterator[Tensor]:
        """Yield each batch's (windows, pieces, width) states.

        n_hidden: This many leading pieces read the others, but the others do not read them.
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
            yield self._encode(batch, vectors.view(*batch.ids.shape, -1), n_hidden)

    def _embed(self, ids: Tensor) -> Tensor:
        table = self.transformer.get_input_embeddings()
        if self.added is None:
            return table(ids)
        added = embedding((-1 - ids).clamp(min=0), self.added)
        return torch.where(ids[..., None] < 0, added, table(ids.clamp(min=0)))

    def _encode(self, batch: Pieces, vectors: Tensor, n_hidden: int) -> Tensor:
        if self.cases is not None:
            vectors = vectors + _CASE_GAIN * embedding(batch.cases, self.cases)
        config, mixed = self.transformer.config, self.last_layers > 1
        output = self.transformer(
            inputs_embeds=vectors,
            attention_mask=one_way_mask(config, batch.mask, n_hidden) if n_hidden else batch.mask,
            output_hidden_states=mixed,
            **({} if batch.types is None else {"token_type_ids": batch.types}),
        )
        if not mixed:
            return output.last_hidden_state[:, self.kept]
        # Layers differ in scale, by orders of magnitude in an encoder that normalises last.
        last = output.hidden_states[1:][-self.last_layers :]
        layers = torch.stack([states[:, self.kept] for states in last])
        return layer_norm(layers.float(), layers.shape[-1:]).mean(0)


def _first_pieces(layer: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return tuple(states[:, :1] for states in inputs)
