"""What the two default networks share: their entry points, and the word tags."""

import torch
from torch import Tensor, nn

from .inputs import Found, Targets, Windows
from .word_tags import WordTags, negative_weights

_GAP_GAIN = 5.0  # the vectors start at 0, and must soon count beside states of unit variance


class SpanNetwork(nn.Module):
    """The layers after the encoder. Each entry point takes tensors, and exports to ONNX."""

    tags: WordTags | None

    def __init__(self, input_width: int, n_gaps: int) -> None:
        super().__init__()
        self.gaps = nn.Parameter(torch.zeros(n_gaps, input_width)) if n_gaps else None

    def add_gaps(self, states: Tensor, gaps: Tensor) -> Tensor:
        """A space adds nothing, and so does any gap that the training data did not have."""
        if self.gaps is None:
            return states
        return states + _GAP_GAIN * nn.functional.embedding(gaps, self.gaps, padding_idx=0)

    def word_features(
        self, states: Tensor, gaps: Tensor, *spellings: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Add what the words look like to their (words, width) states. An entry point.

        gaps (words): What precedes each. 0 is a space.
        spellings: The fields of `Spellings`, for whole sentences.
        RETURNS: The new states, and the (words, roles, labels) logits of the word tags.
        """
        raise NotImplementedError

    def score_windows(self, *inputs: Tensor) -> Found:
        """Find and score spans, given the fields of `Windows`. An entry point."""
        raise NotImplementedError

    def span_loss(self, windows: Windows, targets: Targets) -> tuple[Tensor, Found | None]:
        """Sum the loss of some windows. Also give their spans, if a later stage needs them."""
        raise NotImplementedError

    def window_loss(
        self,
        tags: Tensor,
        spans: Tensor,
        labels: Tensor,
        mask: Tensor | None,
        in_gap: Tensor | None,
        *inputs: Tensor,
    ) -> tuple[Tensor, Found | None]:
        """Give `span_loss` the `Windows` in `inputs`, and their gold, weighed by their tags."""
        windows, weights = Windows(*inputs), None
        if mask is not None:
            weights = negative_weights(mask, None if self.tags is None else tags)
            weights = weights[:, : int(windows.owned.max())]
        return self.span_loss(windows, Targets(spans, labels, mask, weights, in_gap))

    def tag_loss(self, logits: Tensor, tags: Tensor, label_mask: Tensor | None) -> Tensor | float:
        return 0.0 if self.tags is None else self.tags.loss(logits, tags, label_mask)

    def tag(self, states: Tensor) -> Tensor:
        """Compute the word tags' logits. A network without tags gives them for no label."""
        return states.new_zeros(states.shape[0], 3, 0) if self.tags is None else self.tags(states)

    def label_rows(self) -> dict[str, Tensor]:
        """Name the layers that depend on the labels, each with its (labels, rows) outputs."""
        if self.tags is None:
            return {}
        return {"tags.output": torch.arange(self.tags.output.out_features).view(3, -1).T}
