"""A pretrained encoder that returns one vector per word."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn


class Pieces(NamedTuple):
    """Windows of word pieces, padded on the right.

    ids (windows, pieces): Vocabulary ids.
    mask (windows, pieces): 0 on padding, otherwise 1.
    words (windows, pieces): The word that each piece counts towards. It is -1 for special
        tokens, padding, and words that the window reads only as context.
    """

    ids: Tensor
    mask: Tensor
    words: Tensor


class WordEncoder(nn.Module):
    def __init__(self, transformer: nn.Module) -> None:
        super().__init__()
        self.transformer = transformer

    def forward(self, batches: Sequence[Pieces], n_words: int) -> Tensor:
        """RETURNS (words, width): The mean of each word's pieces in float32; 0 if it has none."""
        embed = self.transformer.get_input_embeddings()  # type: ignore[operator]
        if self.training:
            # Each lookup's gradient is as large as the vocabulary's table, so look up once.
            joined = embed(torch.cat([batch.ids.flatten() for batch in batches]))
            embedded = joined.split([batch.ids.numel() for batch in batches])
        else:
            embedded = (embed(batch.ids) for batch in batches)

        sums = None
        counts = torch.zeros(n_words, device=batches[0].ids.device)
        for batch, vectors in zip(batches, embedded, strict=True):
            states = self.transformer(
                inputs_embeds=vectors.view(*batch.ids.shape, -1), attention_mask=batch.mask
            ).last_hidden_state
            if sums is None:
                sums = counts.new_zeros(n_words, states.shape[-1])
            counted = batch.words >= 0
            sums.index_add_(0, batch.words[counted], states[counted].float())
            counts.index_add_(0, batch.words[counted], batch.mask[counted].float())
        assert sums is not None
        return sums.div_(counts.clamp(min=1)[:, None])
