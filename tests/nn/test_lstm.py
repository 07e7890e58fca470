import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_promptner.core.arrays import Steps
from spacy_promptner.core.windows import pack_rows
from spacy_promptner.nn.lstm import SentenceLSTM, read_both_ways

sentence_lengths = st.lists(st.sampled_from([1, 2, 3, 7, 300]), min_size=1, max_size=4)


def with_spare_cells(lengths):
    """Lay sentences out as a fixed shape does: in more steps and more rows than they need."""
    sizes = lengths.numpy()
    steps = pack_rows(sizes.cumsum() - sizes, sizes, sizes.max() + 5, lambda rows: rows + 2)
    return Steps(*map(torch.from_numpy, steps))


@given(sentence_lengths, st.sampled_from([5, 6]))
@settings(max_examples=20)
def test_each_sentence_is_read_as_if_alone_at_the_width_of_its_states(lengths, width):
    torch.manual_seed(0)
    layer, states = SentenceLSTM(width).eval(), torch.randn(sum(lengths), width)
    plain = torch.nn.LSTM(width, 3, bidirectional=True)
    plain.load_state_dict(layer.lstm.state_dict())
    expected = torch.cat([plain(own)[0][:, :width] for own in states.split(lengths)])
    torch.testing.assert_close(layer(states, torch.tensor(lengths)), expected)


@pytest.mark.parametrize("lay_out", [torch.as_tensor, with_spare_cells])
@pytest.mark.parametrize("layers", [1, 2])
@given(sentence_lengths)
@settings(max_examples=12)
def test_shared_rows_equal_a_plain_lstm_in_value_and_gradient(lay_out, layers, lengths):
    torch.manual_seed(0)
    lstm = torch.nn.LSTM(3, 2, layers, bidirectional=True)
    states = torch.randn(sum(lengths), 3, requires_grad=True)
    outputs = [
        read_both_ways(lstm, states, lay_out(torch.tensor(lengths))),
        torch.cat([lstm(own)[0] for own in states.split(lengths)]),
    ]
    torch.testing.assert_close(*outputs)
    gradients = [
        torch.autograd.grad(o.square().sum(), [states, *lstm.parameters()]) for o in outputs
    ]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)
