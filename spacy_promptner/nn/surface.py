"""What a token looks like: its whitespace, and CNNs over its characters and its pattern."""

from typing import Any, cast

import numpy
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, embedding_bag, pad

from ..core.alphabets import CHARACTERS, MIN_LETTERS, PATTERN_LETTERS
from ..core.arrays import Spellings, Steps
from ..core.windows import GPU_SCALE, batch_by_size
from .layers import derived
from .lstm import BiLSTM, read_both_ways
from .spans import take

_LETTER_WIDTH, _GROUP_LETTERS, _RULED_OUT = 50, 1024, -1e4
_WHITESPACE_GAIN = 5.0  # the vectors start at 0, and must soon count beside states of unit variance


def add_whitespace(states: Tensor, vectors: Tensor | None, kinds: Tensor) -> Tensor:
    """A space adds nothing, and so does any whitespace that the training data did not have."""
    if vectors is None:
        return states
    return states.add(embedding(kinds, vectors, padding_idx=0), alpha=_WHITESPACE_GAIN)


def start_small(layer: nn.Linear) -> nn.Linear:
    """Initialise a layer as BERT does."""
    nn.init.normal_(layer.weight, std=0.02)
    nn.init.zeros_(layer.bias)
    return layer


class LetterCNN(nn.Module):
    """Depthwise convolutions over a string's letters, their maximum, ReLU, and a linear layer.

    longest_kernel: There is one convolution of each width from 1 to this.
    filters: The outputs of a convolution for each channel of the letters' embedding.
    """

    def __init__(self, alphabet: str, *, longest_kernel: int, filters: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(len(alphabet) + 2, _LETTER_WIDTH, padding_idx=0)
        nn.init.normal_(self.embedding.weight[1:], std=0.02)
        self.convolutions = nn.ModuleList()
        for kernel in range(1, longest_kernel + 1):
            layer = nn.Conv1d(_LETTER_WIDTH, filters * _LETTER_WIDTH, kernel, groups=_LETTER_WIDTH)
            nn.init.zeros_(layer.get_parameter("bias"))  # a random one would drown the letters
            self.convolutions.append(layer)
        self.output = start_small(nn.Linear(longest_kernel * filters * _LETTER_WIDTH, width))

    def forward(self, letters: Tensor, rows: Tensor, is_fixed: bool = False) -> Tensor:
        """Convolve each spelling once: in groups of like length, unless the shapes are fixed.

        letters (spellings, letters): Ids, padded with 0.
        rows (tokens): The spelling of each token.
        RETURNS (tokens, width): A vector for each token.
        """
        lengths = (letters > 0).sum(1).clamp(min=MIN_LETTERS)
        if is_fixed or torch.onnx.is_in_onnx_export():
            return take(self._convolve(letters, lengths, self._tables()), rows)
        sizes, tables = lengths.tolist(), self._tables()
        if len(sizes) * max(sizes) <= _GROUP_LETTERS:
            return take(self._convolve(letters[:, : max(sizes)], lengths, tables), rows)
        scale = 1 if letters.is_cpu else GPU_SCALE
        groups = list(batch_by_size(sizes, _GROUP_LETTERS, waste=256, scale=scale))
        vectors = [self._convolve(letters[x, : sizes[x[0]]], lengths[x], tables) for x in groups]
        return take(torch.cat(vectors), rows.new_tensor(numpy.concatenate(groups).argsort())[rows])

    def _convolve(self, ids: Tensor, ends: Tensor, tables: Tensor) -> Tensor:
        """Add up a row of a table for each place in the kernels, which beats `Conv1d` by far."""
        (longest, n_ids, _), width = tables.shape, ids.shape[1]
        is_letter = torch.arange(width + longest - 1, device=ids.device) < ends[:, None]
        ids = pad(ids.long(), (0, longest - 1)).where(is_letter, n_ids - 1)
        if ids.is_cpu and not torch.compiler.is_compiling():
            bags = ids.unfold(1, longest, 1) + torch.arange(0, longest * n_ids, n_ids)
            values = embedding_bag(bags.flatten(0, 1), tables.flatten(0, 1), mode="sum")
            values = values.unflatten(0, (-1, width))
        else:
            first, *others = (take(x, ids[:, i : i + width]) for i, x in enumerate(tables))
            values = sum(others, first)
        biases = torch.cat([layer.bias for layer in cast(Any, self.convolutions)])
        return self.output((values.amax(1) + biases).relu())

    @derived
    def _tables(self) -> Tensor:
        """Give what each letter adds, at each place in a kernel, to each of all kernels' outputs.

        RETURNS (places, ids + 1, outputs): The last id stands past the end, and rules a window out.
        """
        layers, device = cast(Any, self.convolutions), self.embedding.weight.device
        longest = len(layers)
        weights = torch.cat([pad(x.weight, (0, longest - i)) for i, x in enumerate(layers, 1)])
        weights = weights[:, 0].T.unflatten(1, (longest, _LETTER_WIDTH, -1))[:, None]
        letters = self.embedding(torch.arange(self.embedding.num_embeddings, device=device))
        tables = (weights * letters[:, None, :, None]).flatten(2)
        ruled_out = weights.new_full((longest, longest), _RULED_OUT).triu()
        ruled_out = ruled_out[:, None, :, None, None].expand_as(weights).flatten(2)
        return torch.cat([tables, ruled_out], 1)


class Spelling(nn.Module):
    """A small character CNN, whose vectors are as wide as the word states."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.letters = LetterCNN(CHARACTERS, longest_kernel=5, filters=2, width=96)
        self.resize = nn.Linear(96, width)

    def forward(self, spellings: Spellings, is_fixed: bool) -> Tensor:
        return self.resize(self.letters(spellings.letters, spellings.letter_rows, is_fixed))


class Surface(nn.Module):
    """A character CNN for each token, and a BiLSTM over a CNN of the tokens' patterns.

    These are the features of Arora and Park (2023).
    width: That of each CNN's output. The LSTM has a third of it in each direction.
    """

    def __init__(self, *, characters: bool, patterns: bool, filters: int, width: int) -> None:
        super().__init__()
        self.characters = self.patterns = None
        if characters:
            self.characters = LetterCNN(CHARACTERS, longest_kernel=5, filters=filters, width=width)
        if patterns:
            self.patterns = LetterCNN(
                PATTERN_LETTERS, longest_kernel=3, filters=filters, width=width
            )
            self.lstm = BiLSTM(width, width // 3)
            self.dropout = nn.Dropout()
        self.width = characters * width + patterns * 2 * (width // 3)

    def forward(
        self, spellings: Spellings, steps: Steps | Tensor, is_fixed: bool = False
    ) -> list[Tensor]:
        """Give (tokens, ...) features, `width` wide together. steps: As for `read_both_ways`."""
        features = []
        if self.characters is not None:
            features.append(self.characters(spellings.letters, spellings.letter_rows, is_fixed))
        if self.patterns is not None:
            vectors = self.patterns(spellings.patterns, spellings.pattern_rows, is_fixed)
            features.append(self.dropout(read_both_ways(self.lstm, vectors, steps)))
        return features
