"""What a token looks like: its whitespace, and CNNs over its characters and its pattern."""

import numpy
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, pad

from ..core.alphabets import CHARACTERS, MIN_LETTERS, PATTERN_LETTERS
from ..core.arrays import Spellings, Steps
from ..core.windows import GPU_SCALE, batch_by_size
from .layers import derived
from .lstm import BiLSTM, read_both_ways
from .spans import take

_LETTER_WIDTH = 50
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
        if torch.onnx.is_in_onnx_export():
            return self._look_up(letters, lengths).index_select(0, rows)
        if is_fixed:
            return take(self._convolve(letters, lengths), rows)
        sizes, scale = lengths.tolist(), 1 if letters.is_cpu else GPU_SCALE
        groups = list(batch_by_size(sizes, 1024, waste=256, scale=scale))
        if len(groups) == 1:
            return take(self._convolve(letters[:, : max(sizes)], lengths), rows)
        order = torch.as_tensor(numpy.concatenate(groups), device=rows.device)
        parts = zip(
            *(x[order].split(list(map(len, groups))) for x in (letters, lengths)), strict=True
        )
        vectors = [
            self._convolve(ids[:, : sizes[g[0]]], ends)
            for g, (ids, ends) in zip(groups, parts, strict=True)
        ]
        return take(torch.cat(vectors), order.argsort()[rows])

    def _convolve(self, ids: Tensor, ends: Tensor) -> Tensor:
        """Do all convolutions in one product, which a CPU does far faster than `Conv1d` does."""
        weight, bias, kernels = self._stacked()
        longest, n_texts = len(self.convolutions), ids.shape[0]
        channels = self.embedding(pad(ids, (0, longest - 1)).T.long()).permute(2, 0, 1)
        windows = channels.unfold(1, longest, 1).flatten(1, 2)  # channels, letters * texts, kernel
        places = torch.arange(ids.shape[1], device=ids.device)[:, None, None]
        past_end = torch.where(places + kernels > ends[:, None], -torch.inf, 0.0).flatten(0, 1)
        values = past_end.baddbmm(windows, weight).unflatten(1, (-1, n_texts))
        best = values.amax(1).unflatten(-1, (longest, -1)).permute(1, 2, 0, 3).flatten(1)
        return self.output((best + bias).relu())

    @derived
    def _stacked(self) -> tuple[Tensor, Tensor, Tensor]:
        """Give the (channels, kernel, outputs) weights, the biases, and each output's kernel."""
        longest = len(self.convolutions)
        weights = [
            pad(layer.get_parameter("weight"), (0, longest - kernel)).view(
                _LETTER_WIDTH, -1, longest
            )
            for kernel, layer in enumerate(self.convolutions, 1)
        ]
        weight, n_filters = torch.cat(weights, 1).mT, weights[0].shape[1]
        kernels = torch.arange(weight.shape[2], device=weight.device) // n_filters + 1
        return weight, torch.cat([x.get_parameter("bias") for x in self.convolutions]), kernels

    def _look_up(self, ids: Tensor, ends: Tensor) -> Tensor:
        """Convolve by a table for each place in a kernel, which is fastest in ONNX Runtime."""
        pooled, width = [], ids.shape[1]
        for kernel, layer in enumerate(self.convolutions, 1):
            weight = layer.get_parameter("weight").view(_LETTER_WIDTH, -1, kernel)
            tables = (self.embedding.weight[..., None, None] * weight).flatten(1, 2).unbind(-1)
            starts = torch.minimum(torch.arange(width), ends[:, None] - kernel)
            values = [embedding(ids.gather(1, starts + i), x) for i, x in enumerate(tables)]
            pooled.append(sum(values[1:], values[0]).amax(1) + layer.get_parameter("bias"))
        return self.output(torch.cat(pooled, -1).relu())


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
