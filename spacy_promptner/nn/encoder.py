"""A pretrained encoder that returns one vector per word."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, layer_norm

_CASE_GAIN = 3.0  # the case vectors start at 0, and the encoder's rate alone is too slow for them


class Pieces(NamedTuple):
    """Windows of word pieces, padded on the right.

    ids (windows, pieces): Vocabulary ids.
    mask (windows, pieces): 0 on padding, otherwise 1.
    words (windows, pieces): The word that each piece counts towards. It is -1 for special
        tokens, padding, and words that the window reads only as context.
    cases (windows, pieces): The `letter_case` of each piece's word.
    """

    ids: Tensor
    mask: Tensor
    words: Tensor
    cases: Tensor


def letter_case(word: str) -> int:
    """RETURNS: 0 for no capital, 1 for `Title`, 2 for `UPPER` and 3 for `mRNA`."""
    if word == word.lower():
        return 0
    if word.isupper() and len(word) > 1:
        return 2
    return 1 if word[0].isupper() else 3


class WordEncoder(nn.Module):
    def __init__(self, transformer: Any, *, last_layers: int, case_vectors: bool) -> None:
        super().__init__()
        self.transformer = transformer
        self.last_layers = last_layers
        width = transformer.get_input_embeddings().embedding_dim
        self.cases = nn.Parameter(torch.zeros(4, width)) if case_vectors else None

    def forward(self, batches: Sequence[Pieces], n_words: int) -> Tensor:
        """RETURNS (words, width): The mean of each word's pieces in float32; 0 if it has none."""
        embed = self.transformer.get_input_embeddings()
        if self.training:
            # Each lookup's gradient is as large as the vocabulary's table, so look up once.
            joined = embed(torch.cat([batch.ids.flatten() for batch in batches]))
            embedded = joined.split([batch.ids.numel() for batch in batches])
        else:
            embedded = (embed(batch.ids) for batch in batches)

        sums = None
        counts = torch.zeros(n_words, device=batches[0].ids.device)
        for batch, vectors in zip(batches, embedded, strict=True):
            states = self._encode(batch, vectors.view(*batch.ids.shape, -1))
            if sums is None:
                sums = counts.new_zeros(n_words, states.shape[-1])
            counted = batch.words >= 0
            sums.index_add_(0, batch.words[counted], states[counted].float())
            counts.index_add_(0, batch.words[counted], batch.mask[counted].float())
        assert sums is not None
        return sums.div_(counts.clamp(min=1)[:, None])

    def _encode(self, batch: Pieces, vectors: Tensor) -> Tensor:
        if self.cases is not None:
            vectors = vectors + _CASE_GAIN * embedding(batch.cases, self.cases)
        mixed = self.last_layers > 1
        output = self.transformer(
            inputs_embeds=vectors, attention_mask=batch.mask, output_hidden_states=mixed
        )
        if not mixed:
            return output.last_hidden_state
        # Layers differ in scale, by orders of magnitude in an encoder that normalises last.
        layers = torch.stack(output.hidden_states[1:][-self.last_layers :])
        return layer_norm(layers.float(), layers.shape[-1:]).mean(0)
