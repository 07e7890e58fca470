"""BiLSTMs over sequences of unequal length."""

import warnings
from contextlib import nullcontext
from typing import Any

import numpy
import torch
from torch import Tensor, nn
from torch.nn.functional import dropout

from ..core.arrays import Steps
from ..core.windows import pack_rows
from .layers import computing_dtype, derived, has_kernels, is_predicting
from .spans import largest, take

_SHUT = -1e4  # a gate's logit
_LSTM_MODE, _USUAL_STEPS = 2, 32  # for oneDNN

# cuDNN copies the weights into one block, which `_with_resets` has just made anew anyway.
warnings.filterwarnings("ignore", "RNN module weights are not part", module=__name__)


class BiLSTM(nn.Module):
    """The weights of torch's bidirectional LSTM. Its compiler refuses that class itself."""

    def __init__(self, input_width: int, hidden_size: int, layers: int = 1) -> None:
        super().__init__()
        self.hidden_size, self.dropout = hidden_size, 0.0
        lstm = nn.LSTM(input_width, hidden_size, layers, bidirectional=True)
        for name, weight in lstm.named_parameters():
            self.register_parameter(name, weight)

    @property
    def all_weights(self) -> list[list[Tensor]]:
        """Give the two matrices and the two biases of each layer's two directions."""
        weights: list[Tensor] = list(self.parameters())
        return [weights[i : i + 4] for i in range(0, len(weights), 4)]


def read_both_ways(lstm: BiLSTM, states: Tensor, steps: Steps | Tensor) -> Tensor:
    """Run a BiLSTM over each sequence on its own.

    One more input marks the blank steps, and shuts the gates so that nothing passes them. So all
    sequences go in one padded call, whose shape is fixed, and which gets a CPU's fused kernel.

    states (items, width)
    steps: The sequences; or just their lengths, if they follow one another. None is empty.
    RETURNS (items, 2 * hidden width): The last layer's output, or else that of each cell.
    """
    if isinstance(steps, Tensor):
        if torch.onnx.is_in_onnx_export():
            return _read_in_onnx(lstm, states, steps)
        lengths = numpy.array(steps.tolist())
        packed = pack_rows(lengths.cumsum() - lengths, lengths, lengths.max())
        steps = Steps(*(torch.as_tensor(array, device=states.device) for array in packed))
    is_blank = (steps.words < 0)[..., None]
    states = take(states, steps.words.clamp(min=0))
    for layer, weights in enumerate(_with_resets(lstm)):
        inputs = dropout(states, lstm.dropout, lstm.training) if layer else states
        inputs = torch.cat([inputs, is_blank], -1)
        states = _run(inputs, weights, lstm.hidden_size, lstm.training)
    states = states.flatten(0, 1)
    return states if steps.cells is None else take(states, steps.cells)


def _run(inputs: Tensor, weights: list[Tensor], size: int, is_train: bool) -> Tensor:
    zeros = inputs.new_zeros(2, inputs.shape[1], size)
    if not weights[0].is_mkldnn:
        return torch.lstm(inputs, (zeros, zeros), weights, True, 1, 0.0, is_train, True, False)[0]
    inputs, start = inputs.to(weights[0].dtype), (zeros[0].to(weights[0].dtype),) * 2
    settings: Any = [], _LSTM_MODE, size, 1, True, False, False, False
    run = torch.ops.aten.mkldnn_rnn_layer.default
    ways = (run(inputs, *weights[i : i + 4], *start, bool(i), *settings)[0] for i in (0, 4))
    return torch.cat(list(ways), -1)


@derived
def _with_resets(lstm: BiLSTM) -> list[list[Tensor]]:
    """Give each layer's weights, with a column that shuts the input gate and the forget gate."""
    weights, size = lstm.all_weights, 2 * lstm.hidden_size
    first = weights[0][0]
    column = torch.cat([first.new_full((size, 1), _SHUT), first.new_zeros(size, 1)])
    weights = [[torch.cat([inner, column], 1), *others] for inner, *others in weights]
    if is_predicting() and first.is_cpu and has_kernels(dtype := computing_dtype(first)):
        weights = [_packed(own, dtype, bool(i % 2)) for i, own in enumerate(weights)]
    return [forward + back for forward, back in zip(weights[::2], weights[1::2], strict=True)]


def _packed(weights: list[Tensor], dtype: torch.dtype, is_backward: bool) -> list[Tensor]:
    """oneDNN would lay them out in every call, which takes longer than reading a sentence."""
    inner, outer, *biases = (weight.to(dtype) for weight in weights)
    settings = outer.shape[1], is_backward, True, False, [_USUAL_STEPS, 1, inner.shape[1]]
    return [*torch.ops.mkldnn._reorder_mkldnn_rnn_layer_weight(inner, outer, *settings), *biases]


def _read_in_onnx(lstm: BiLSTM, states: Tensor, lengths: Tensor) -> Tensor:
    """Use ONNX's own operator for a single layer, since tracing would fix the lengths."""
    ends, longest = lengths.cumsum(0), largest(lengths, states.shape[0])
    steps = torch.arange(longest)[:, None]
    padded = states[torch.minimum(ends - lengths + steps, ends - 1)]
    # ONNX has the gates in another order, and the two directions' weights in one tensor.
    inner, outer, *biases = (
        torch.stack(pair).unflatten(1, (4, -1))[:, [0, 3, 1, 2]].flatten(1, 2)
        for pair in zip(*lstm.all_weights, strict=True)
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


class SentenceLSTM(nn.Module):
    """What an LSTM gathers from both ends of a word's sentence, to be added to the word's state."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.lstm = BiLSTM(width, (width + 1) // 2)
        self.dropout = nn.Dropout()
        self.in_bfloat16 = False  # on a CPU

    def forward(self, states: Tensor, steps: Steps | Tensor) -> Tensor:
        """The arguments and the result are those of `read_both_ways`."""
        with torch.autocast("cpu", torch.bfloat16) if self.in_bfloat16 else nullcontext():
            gathered = read_both_ways(self.lstm, states, steps)
        return self.dropout(gathered[:, : states.shape[1]])
