"""What a token looks like: its characters and its orthographic pattern (Arora and Park 2023)."""

import string
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from ..core.grouping import batch_by_size
from .lstm import read_both_ways

# Special tokens are known by their role. No token's text starts with a space.
OPENER = " [CLS]"
SEPARATOR = " [SEP]"

_CHARACTERS = string.digits + string.ascii_letters + string.punctuation
_PATTERN_LETTERS = "CSLUFMlud" + string.punctuation
_LETTER_WIDTH = 50
_MIN_LETTERS = 5
_MAX_LETTERS = 32
_UNKNOWN = 1


def pattern_of(text: str) -> str:
    """Give a word of letters one symbol for its case, and any other text one for each character."""
    if text in (OPENER, SEPARATOR):
        return text[2]
    if not text.isalpha():
        return "".join(map(_symbol, text))
    if all(letter.islower() for letter in text):
        return "L"
    if all(letter.isupper() for letter in text):
        return "U"
    return "F" if text[0].isupper() and all(letter.islower() for letter in text[1:]) else "M"


def _symbol(character: str) -> str:
    if character.islower():
        return "l"
    if character.isupper():
        return "u"
    return "d" if character.isdigit() else character


def start_small(layer: nn.Linear) -> nn.Linear:
    """Initialise a layer as BERT does."""
    nn.init.normal_(layer.weight, std=0.02)
    nn.init.zeros_(layer.bias)
    return layer


class LetterCNN(nn.Module):
    """Depthwise convolutions over a string's letters, their maximum, ReLU, and a linear layer.

    A string is padded to five letters and no further, so its vector does not depend on others.

    longest_kernel: There is one convolution of each width from 1 to this.
    filters: The outputs of a convolution for each channel of the letters' embedding.
    """

    def __init__(self, alphabet: str, *, longest_kernel: int, filters: int, width: int) -> None:
        super().__init__()
        self.ids = {letter: i for i, letter in enumerate(alphabet, _UNKNOWN + 1)}
        self.embedding = nn.Embedding(len(alphabet) + 2, _LETTER_WIDTH, padding_idx=0)
        nn.init.normal_(self.embedding.weight[1:], std=0.02)
        self.convolutions = nn.ModuleList()
        for kernel in range(1, longest_kernel + 1):
            layer = nn.Conv1d(_LETTER_WIDTH, filters * _LETTER_WIDTH, kernel, groups=_LETTER_WIDTH)
            nn.init.zeros_(layer.get_parameter("bias"))  # a random one would drown the letters
            self.convolutions.append(layer)
        self.output = start_small(nn.Linear(longest_kernel * filters * _LETTER_WIDTH, width))

    def forward(self, texts: Sequence[str], spell: Callable[[str], str] = str.strip) -> Tensor:
        """RETURNS (texts, width): A vector for each text's spelling, which is convolved once."""
        spellings = {text: spell(text)[:_MAX_LETTERS] for text in dict.fromkeys(texts)}
        distinct = list(dict.fromkeys(spellings.values()))
        groups = list(batch_by_size([max(len(s), _MIN_LETTERS) for s in distinct], 4096, waste=512))
        vectors = [self.output(self._pool([distinct[i] for i in group]).relu()) for group in groups]
        rows = {distinct[i]: row for row, i in enumerate(i for group in groups for i in group)}
        index = torch.tensor([rows[spellings[text]] for text in texts], device=vectors[0].device)
        return torch.cat(vectors).index_select(0, index)

    def _pool(self, texts: list[str]) -> Tensor:
        """Convolve as matrix products, which a CPU does three times as fast as `Conv1d` does."""
        device = self.embedding.weight.device
        lengths = [max(len(text), _MIN_LETTERS) for text in texts]
        longest = max(lengths)
        rows = [[self.ids.get(c, _UNKNOWN) for c in t] + [0] * (longest - len(t)) for t in texts]
        ids, ends = torch.tensor(rows, device=device), torch.tensor(lengths, device=device)
        channels = self.embedding(ids.T).permute(2, 0, 1).contiguous()  # channels, letters, texts
        pooled = []
        for kernel, layer in enumerate(self.convolutions, 1):
            windows = channels.unfold(1, kernel, 1)
            past_end = torch.arange(windows.shape[1], device=device)[:, None] > ends - kernel
            # The first window stands in for those past a text's end, and leaves its maximum as is.
            windows = torch.where(past_end[..., None], windows[:, :1], windows).flatten(1, 2)
            weight, bias = layer.get_parameter("weight"), layer.get_parameter("bias")
            values = windows @ weight.view(_LETTER_WIDTH, -1, kernel).mT
            best = values.unflatten(1, (-1, len(texts))).amax(1)
            pooled.append(best.transpose(0, 1).flatten(1) + bias)
        return torch.cat(pooled, -1)


class Spelling(nn.Module):
    """Add to each word's state what a small character CNN makes of the word."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.letters = LetterCNN(_CHARACTERS, longest_kernel=5, filters=2, width=96)
        self.resize = nn.Linear(96, width)

    def forward(self, states: Tensor, words: Sequence[str], lengths: Sequence[int]) -> Tensor:
        """Take what `enrich` gives a layer. The sentences' lengths make no difference."""
        return states + self.resize(self.letters(words))


class Surface(nn.Module):
    """A character CNN for each token, and a BiLSTM over a CNN of the tokens' patterns.

    width: That of each CNN's output. The LSTM has a third of it in each direction.
    """

    def __init__(self, *, characters: bool, patterns: bool, filters: int, width: int) -> None:
        super().__init__()
        self.characters = self.patterns = None
        if characters:
            self.characters = LetterCNN(_CHARACTERS, longest_kernel=5, filters=filters, width=width)
        if patterns:
            self.patterns = LetterCNN(
                _PATTERN_LETTERS, longest_kernel=3, filters=filters, width=width
            )
            self.lstm = nn.LSTM(width, width // 3, bidirectional=True)
            self.dropout = nn.Dropout()
        self.width = characters * width + patterns * 2 * (width // 3)

    def forward(self, texts: Sequence[str], lengths: Sequence[int]) -> list[Tensor]:
        """Take the tokens of sequences of these lengths, one after another.

        RETURNS (tokens, ...): The features that are turned on, `width` wide together.
        """
        features = []
        if self.characters is not None:
            features.append(self.characters(texts))
        if self.patterns is not None:
            patterns = self.patterns(texts, pattern_of)
            features.append(self.dropout(read_both_ways(self.lstm, patterns, lengths)))
        return features
