import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils.rnn import pad_sequence

from spacy_promptner.nn.sentence_lstm import SentenceLSTM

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
    torch.testing.assert_close(layer(states, sentences), expected)
