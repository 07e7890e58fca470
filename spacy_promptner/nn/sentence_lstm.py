"""A BiLSTM that reads each sentence on its own."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_sequence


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
        # Packing pads every sentence to the longest, so pack their places and not their states.
        places = pack_sequence(real.flatten().nonzero()[:, 0].split(lengths), enforce_sorted=False)
        flat = states.flatten(0, 1)
        gathered = self.lstm(PackedSequence(flat[places.data], places.batch_sizes))[0].data
        gathered = self.dropout(gathered[:, : flat.shape[1]])
        return flat.index_add(0, places.data, gathered).view_as(states)
