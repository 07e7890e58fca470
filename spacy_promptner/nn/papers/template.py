"""Template prompts (Shen et al. 2023, §3): the layers that follow the encoder."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from ..interaction import Interaction
from ..lstm import BiLSTM, read_both_ways
from ..spans import fill_padding

Activation = Literal["tanh", "relu"]
_LSTM_OUTPUT = 0.4  # the root mean square, after `pass_words_on`


class Slots(NamedTuple):
    """What each prompt predicts.

    types (windows, prompts, 1 + labels): Logits, with nil first.
    starts, ends (windows, prompts, words): Logits of one sigmoid for each word.
    mask (windows, words): False on padding, whose logits are the dtype's lowest value.
    """

    types: Tensor
    starts: Tensor
    ends: Tensor
    mask: Tensor


class Template(nn.Module):
    """Pool the words, let the slots interact, then locate and type.

    prompt_length: The tokens in one prompt. The first is its position slot, the last its type slot.
    width: If it is not the encoder's, a linear layer maps the states to it.
    pointing: Start from weights with which the prompts differ, and not from the paper's.
    word_norm: Normalise the words, which the paper does not. None does so if `pointing`.
    locates_only: Leave the type slots out, and take every prompt for an entity.
    """

    def __init__(
        self,
        *,
        input_width: int,
        n_labels: int,
        prompts: int,
        prompt_length: int,
        width: int,
        layers: int,
        lstm_layers: int,
        hidden_width: int,
        activation: Activation,
        pointing: bool,
        locates_only: bool,
        word_norm: bool | None = None,
    ) -> None:
        super().__init__()
        self.word_norm = pointing if word_norm is None else word_norm
        self.locates_only = locates_only
        self.shape = (prompts, prompt_length)
        self.resize = nn.Identity() if width == input_width else nn.Linear(input_width, width)
        self.lstm = BiLSTM(width, width // 2, lstm_layers) if lstm_layers else None
        self.identity = nn.Parameter(torch.randn(prompts, width) * 0.02)
        self.locating = Interaction(width, layers=layers, heads=8, hidden_width=hidden_width)
        self.typing = Interaction(width, layers=layers, heads=8, hidden_width=hidden_width)
        self.start_head = _Boundary(width, activation)
        self.end_head = _Boundary(width, activation)
        self.type_head = nn.Linear(width, 1 + n_labels)
        if pointing:
            self._start_pointing()
            return
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.normal_(layer.weight, std=0.02)
                nn.init.zeros_(layer.bias)

    @torch.no_grad()
    def _start_pointing(self) -> None:
        """Start with distinct prompts, each of which points at the words that it attends to.

        With the paper's weights, the LSTM makes all words alike and the boundary heads are almost
        linear. So all prompts pick the same word, and in a short run they go on doing so.
        """
        size = 1.0  # of a word vector's elements
        if self.lstm is not None and not self.word_norm:
            pass_words_on(self.lstm)
            size = _LSTM_OUTPUT
        self.identity.normal_()
        self.locating.copy_words(size)
        self.typing.load_state_dict(self.locating.state_dict())  # so both slots look at one place
        self.start_head.measure_distance(size)
        self.end_head.measure_distance(size)

    def label_rows(self) -> dict[str, Tensor]:
        return {"type_head": torch.arange(1, self.type_head.out_features)[:, None]}

    def forward(self, states: Tensor, words: Tensor, in_bfloat16: bool = False) -> Slots:
        """Predict a type, a start and an end for every prompt.

        states (windows, pieces, width): The encoder's output, the prompts' tokens first.
        words (windows, pieces): The place of each piece's word in its window, or else -1.
        in_bfloat16: For all that follows the LSTM, which has as much arithmetic as a small encoder.
        """
        prompts, length = self.shape
        tokens = states[:, : prompts * length].unflatten(1, self.shape)
        memory, mask = max_pool(states, words)
        memory = self._read_in_order(self.resize(memory), mask)
        if self.word_norm:
            memory = layer_norm(memory, memory.shape[-1:])
        peers = mask.new_ones(len(mask), prompts, prompts)
        visible = mask[:, None].expand(-1, prompts, -1)

        def refine(stack: Interaction, place: int) -> Tensor:
            return stack(self.resize(tokens[:, :, place]) + self.identity, memory, peers, visible)

        with torch.autocast(states.device.type, torch.bfloat16, enabled=in_bfloat16):
            positions = refine(self.locating, 0)
            starts, ends = (head(positions, memory) for head in (self.start_head, self.end_head))
            if self.locates_only:
                types = memory.new_tensor([-torch.inf, 0.0]).expand(len(mask), prompts, -1)
            else:
                types = self.type_head(refine(self.typing, -1))
        starts, ends = (fill_padding(logits.float(), visible) for logits in (starts, ends))
        return Slots(types.float(), starts, ends, mask)

    def _read_in_order(self, states: Tensor, mask: Tensor) -> Tensor:
        if self.lstm is None:
            return states
        read = read_both_ways(self.lstm, states[mask], mask.sum(1))
        return torch.zeros_like(states).masked_scatter(mask[..., None], read)


@torch.no_grad()
def pass_words_on(lstm: BiLSTM) -> None:
    """Start with the gates open to the word at hand, and nearly shut to those before it.

    From torch's usual weights, three layers shrink the differences between words thirtyfold.
    """
    for inner, _, bias, other_bias in lstm.all_weights:
        other_bias.zero_()
        bias.view(4, -1).copy_(torch.tensor([[2.0], [-2.0], [0.0], [2.0]]))  # in, forget, cell, out
        nn.init.orthogonal_(inner.chunk(4)[2], gain=2.0)


def max_pool(states: Tensor, words: Tensor) -> tuple[Tensor, Tensor]:
    """Give the element-wise maximum of each word's pieces, and a (windows, words) mask."""
    lengths = words.amax(1) + 1
    n_words = int(lengths.max())
    # Pieces of no word are pooled in a place of their own, which is then dropped.
    index = (words + 1)[..., None].expand_as(states)
    pooled = states.new_zeros(len(states), 1 + n_words, states.shape[-1])
    pooled = pooled.scatter_reduce(1, index, states, "amax", include_self=False)
    return pooled[:, 1:], torch.arange(n_words, device=words.device) < lengths[:, None]


class _Boundary(nn.Module):
    """Score each word for each prompt. Were it linear, every prompt would pick the same word."""

    def __init__(self, width: int, activation: Activation) -> None:
        super().__init__()
        self.slot = nn.Linear(width, width)
        self.word = nn.Linear(width, width)
        self.activation = nn.Tanh() if activation == "tanh" else nn.ReLU()
        self.output = nn.Linear(width, 1)

    @torch.no_grad()
    def measure_distance(self, size: float) -> None:
        """Set the weights so that a word scores higher the nearer it is to the slot.

        size: That of a word vector's elements. A slot's is 1.
        """
        width = self.slot.in_features
        self.word.weight.copy_(-self.slot.weight.normal_(std=width**-0.5) / size)
        self.word.bias.zero_()
        # On average over random directions d, both -relu(d) and tanh(d + 1) fall as |d| grows.
        is_tanh = isinstance(self.activation, nn.Tanh)
        self.slot.bias.fill_(is_tanh)
        self.output.weight.fill_((20 if is_tanh else -20) / width)
        # An unrelated word, whose d has variance 2, starts improbable.
        unrelated = self.activation(self.slot.bias + 2**0.5 * torch.randn(1000, width))
        self.output.bias.sub_(self.output(unrelated).mean() + 3)

    def forward(self, slots: Tensor, states: Tensor) -> Tensor:
        pairs = self.slot(slots)[:, :, None] + self.word(states)[:, None]
        return self.output(self.activation(pairs)).squeeze(-1)
