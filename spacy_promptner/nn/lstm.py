"""BiLSTMs over sequences of unequal length."""

from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout
from torch.nn.utils.rnn import PackedSequence, pack_sequence

from ..core.grouping import batch_by_size
from .inputs import Windows
from .spans import largest


def read_both_ways(lstm: nn.LSTM, states: Tensor, lengths: Tensor) -> Tensor:
    """Run a BiLSTM over each sequence on its own.

    states (items, width): The sequences, one after another. None is empty.
    RETURNS (items, 2 * hidden width): The last layer's output.
    """
    if torch.onnx.is_in_onnx_export():
        return _read_in_onnx(lstm, states, lengths)
    read = _read_padded if states.device.type == "cpu" else _read_packed
    return read(lstm, states, lengths.tolist())


def _read_in_onnx(lstm: nn.LSTM, states: Tensor, lengths: Tensor) -> Tensor:
    """Use ONNX's own operator for a single layer, since tracing would fix the lengths."""
    ends, longest = lengths.cumsum(0), largest(lengths, states.shape[0])
    steps = torch.arange(longest)[:, None]
    padded = states[torch.minimum(ends - lengths + steps, ends - 1)]
    # ONNX has the gates in another order, and the two directions' weights in one tensor.
    inner, outer, *biases = (
        torch.stack(pair).unflatten(1, (4, -1))[:, [0, 3, 1, 2]].flatten(1, 2)
        for pair in zip(*cast(Any, lstm.all_weights), strict=True)
    )
    output = torch.onnx.ops.symbolic(
        "LSTM",
        [padded, inner, outer, torch.cat(biases, 1), lengths.int()],
        {"hidden_size": lstm.hidden_size, "direction": "bidirectional"},
        dtype=states.dtype,
        shape=[longest, 2, lengths.shape[0], lstm.hidden_size],
    )
    items = torch.arange(states.shape[0])
    sequences = torch.zeros_like(items).index_fill(0, ends - lengths, 1).cumsum(0) - 1
    return output[items - (ends - lengths)[sequences], :, sequences].flatten(1)


def _read_packed(lstm: nn.LSTM, states: Tensor, lengths: Sequence[int]) -> Tensor:
    # Packing copies each sequence on its own, so pack their places, and do that on the host.
    packed = pack_sequence(torch.arange(len(states)).split(list(lengths)), enforce_sorted=False)
    places, back = torch.stack([packed.data, packed.data.argsort()]).to(states.device)
    if lstm.training:  # it rebinds the weights, which threads that predict must not do
        lstm.flatten_parameters()
    output = lstm(PackedSequence(states.index_select(0, places), packed.batch_sizes))[0].data
    return output.index_select(0, back)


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

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        """Compute what to add to the (words, width) states of sentences of these lengths."""
        return self.dropout(read_both_ways(self.lstm, states, lengths)[:, : states.shape[1]])

    def add_to(self, windows: Windows) -> Tensor:
        """Add it to the windows' states. Padding stays as it is."""
        flat, places = windows.states.flatten(0, 1), (windows.sentences >= 0).flatten().nonzero()
        gathered = self(flat.index_select(0, places[:, 0]), windows.lengths)
        return flat.index_add(0, places[:, 0], gathered).view_as(windows.states)
