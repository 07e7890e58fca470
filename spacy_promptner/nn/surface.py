"""CNNs over what a token looks like: its characters and its pattern (Arora and Park 2023)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from ..core.alphabets import CHARACTERS, MIN_LETTERS, PATTERN_LETTERS
from ..core.grouping import GPU_SCALE, batch_by_size
from .lstm import read_both_ways

_LETTER_WIDTH = 50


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

    def forward(self, letters: Tensor, rows: Tensor) -> Tensor:
        """Convolve each spelling once, in groups of like length.

        letters (spellings, letters): Ids, padded with 0.
        rows (tokens): The spelling of each token.
        RETURNS (tokens, width): A vector for each token.
        """
        lengths = (letters > 0).sum(1).clamp(min=MIN_LETTERS)
        if torch.onnx.is_in_onnx_export():
            return self._look_up(letters, lengths).index_select(0, rows)
        sizes, scale = lengths.tolist(), 1 if letters.is_cpu else GPU_SCALE
        groups = list(batch_by_size(sizes, 4096, waste=512, scale=scale))
        vectors = [self._convolve(letters[g, : sizes[g[0]]], lengths[g]) for g in groups]
        places = rows.new_tensor([i for group in groups for i in group]).argsort()
        return torch.cat(vectors).index_select(0, places[rows])

    def _convolve(self, ids: Tensor, ends: Tensor) -> Tensor:
        """Convolve as matrix products, which a CPU does three times as fast as `Conv1d` does."""
        channels = self.embedding(ids.T).permute(2, 0, 1).contiguous()  # channels, letters, texts
        pooled = []
        for kernel, layer in enumerate(self.convolutions, 1):
            windows = channels.unfold(1, kernel, 1)
            past_end = torch.arange(windows.shape[1], device=ids.device)[:, None] > ends - kernel
            # The first window stands in for those past a text's end, and leaves its maximum as is.
            windows = torch.where(past_end[..., None], windows[:, :1], windows).flatten(1, 2)
            weight, bias = layer.get_parameter("weight"), layer.get_parameter("bias")
            values = windows @ weight.view(_LETTER_WIDTH, -1, kernel).mT
            best = values.unflatten(1, (-1, ids.shape[0])).amax(1)
            pooled.append(best.transpose(0, 1).flatten(1) + bias)
        return self.output(torch.cat(pooled, -1).relu())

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

    def forward(self, letters: Tensor, rows: Tensor) -> Tensor:
        return self.resize(self.letters(letters, rows))


class Surface(nn.Module):
    """A character CNN for each token, and a BiLSTM over a CNN of the tokens' patterns.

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
            self.lstm = nn.LSTM(width, width // 3, bidirectional=True)
            self.dropout = nn.Dropout()
        self.width = characters * width + patterns * 2 * (width // 3)

    def forward(self, *spellings: Tensor) -> list[Tensor]:
        """Turn the fields of `Spellings` into (tokens, ...) features, `width` wide together."""
        letters, letter_rows, patterns, pattern_rows, lengths = spellings
        features = []
        if self.characters is not None:
            features.append(self.characters(letters, letter_rows))
        if self.patterns is not None:
            vectors = self.patterns(patterns, pattern_rows)
            features.append(self.dropout(read_both_ways(self.lstm, vectors, lengths)))
        return features
