"""BiLSTMs over sequences of unequal length."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout
from torch.nn.utils.rnn import PackedSequence, pack_sequence

from ..core.grouping import batch_by_size


def read_both_ways(lstm: nn.LSTM, states: Tensor, lengths: Sequence[int]) -> Tensor:
    """Run a BiLSTM over each sequence on its own.

    states (items, width): The sequences, one after another. None is empty.
    RETURNS (items, 2 * hidden width): The last layer's output.
    """
    read = _read_padded if states.device.type == "cpu" else _read_packed
    return read(lstm, states, lengths)


def _read_packed(lstm: nn.LSTM, states: Tensor, lengths: Sequence[int]) -> Tensor:
    # Packing pads every sequence to the longest, so pack their places and not their states.
    places = torch.arange(len(states), device=states.device).split(list(lengths))
    packed = pack_sequence(places, enforce_sorted=False)
    if lstm.training:  # it rebinds the weights, which threads that predict must not do
        lstm.flatten_parameters()
    output = lstm(PackedSequence(states[packed.data], packed.batch_sizes))[0].data
    return output[packed.data.argsort()]


def _read_padded(lstm: nn.LSTM, states: Tensor, lengths: Sequence[int]) -> Tensor:
    """Take each direction apart, with its padding last.

    On a CPU only padded input gets the fused kernel, which trains several times as fast.
    """
    sizes = torch.tensor(lengths)
    firsts = sizes.cumsum(0) - sizes
    orders: tuple[list[Tensor], list[Tensor]] = ([], [])
    real = []
    for group in batch_by_size(lengths, 4096, waste=256):
        step = torch.arange(lengths[group[0]])[:, None]
        first, size = firsts[group], sizes[group]
        orders[0].append(first + torch.minimum(step, size - 1))
        orders[1].append(first + (size - 1 - step).clamp(min=0))
        real.append((step < size).flatten())
    kept = torch.cat(real).nonzero()[:, 0]
    sources = [kept[torch.cat([p.flatten() for p in order])[kept].argsort()] for order in orders]

    def run(inputs: Tensor, order: list[Tensor], weights: Any) -> Tensor:
        outputs = []
        for places in order:
            padded = inputs.index_select(0, places.flatten()).unflatten(0, places.shape)
            zeros = (inputs.new_zeros(1, places.shape[1], lstm.hidden_size),) * 2
            output = torch.lstm(padded, zeros, weights, True, 1, 0.0, lstm.training, False, False)
            outputs.append(output[0].flatten(0, 1))
        return torch.cat(outputs)

    for layer in range(lstm.num_layers):
        if layer:
            states = dropout(states, lstm.dropout, lstm.training)
        directions = zip(orders, lstm.all_weights[2 * layer : 2 * layer + 2], sources, strict=True)
        states = torch.cat([run(states, o, w).index_select(0, s) for o, w, s in directions], -1)
    return states


class SentenceLSTM(nn.Module):
    """Add to each word's state what an LSTM gathers from both ends of its sentence."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, (width + 1) // 2, bidirectional=True)
        self.dropout = nn.Dropout()

    def forward(self, states: Tensor, sentences: Tensor) -> Tensor:
        """Take `Words.states` and `Words.sentences`. Padding stays as it is."""
        real = sentences >= 0
        opens = torch.ones_like(real)
        opens[:, 1:] = sentences[:, 1:] != sentences[:, :-1]
        lengths = opens[real].cumsum(0).bincount()[1:].tolist()
        flat, places = states.flatten(0, 1), real.flatten().nonzero()[:, 0]
        gathered = self.gather(flat.index_select(0, places), lengths)
        return flat.index_add(0, places, gathered).view_as(states)

    def gather(self, states: Tensor, lengths: Sequence[int]) -> Tensor:
        """RETURNS (words, width): What to add to the states of sentences of these lengths."""
        return self.dropout(read_both_ways(self.lstm, states, lengths)[:, : states.shape[1]])
