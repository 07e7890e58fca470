import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy_promptner.nn.inputs import Windows
from torch.nn.utils.rnn import pad_sequence

from spacy_promptner.nn.lstm import SentenceLSTM, _read_packed, _read_padded

windows = st.lists(st.lists(st.integers(1, 5), min_size=1, max_size=4), min_size=1, max_size=3)


@given(windows, st.sampled_from([5, 6]))
def test_each_sentence_is_read_as_if_alone_and_padding_is_left(lengths, width):
    torch.manual_seed(0)
    layer = SentenceLSTM(width).eval()
    numbers = [torch.arange(len(row)).repeat_interleave(torch.tensor(row)) for row in lengths]
    sentences = pad_sequence(numbers, batch_first=True, padding_value=-1)
    states = torch.randn(*sentences.shape, width)
    expected = states.clone()
    for window, row in enumerate(lengths):
        for number in range(len(row)):
            words = sentences[window] == number
            expected[window, words] += layer.lstm(states[window, words])[0][:, :width]
    torch.testing.assert_close(
        layer.add_to(
            Windows(states, sentences, None, torch.tensor([n for row in lengths for n in row]))
        ),
        expected,
    )


@pytest.mark.parametrize("read", [_read_padded, _read_packed])
@given(st.lists(st.sampled_from([1, 2, 3, 7, 300]), min_size=1, max_size=4), st.integers(1, 2))
@settings(max_examples=20)
def test_the_cpu_and_gpu_routes_equal_a_plain_lstm_in_value_and_gradient(read, lengths, layers):
    torch.manual_seed(0)
    lstm = torch.nn.LSTM(3, 2, layers, bidirectional=True)
    states = torch.randn(sum(lengths), 3, requires_grad=True)
    outputs = read(lstm, states, lengths), torch.cat([lstm(s)[0] for s in states.split(lengths)])
    torch.testing.assert_close(*outputs)
    gradients = [
        torch.autograd.grad(o.square().sum(), [states, *lstm.parameters()]) for o in outputs
    ]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)
