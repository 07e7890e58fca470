"""The one-way attention mask: prompts read the text, and the text does not read them."""

from typing import Any

import torch
from torch import Tensor

from ..encoder import attention_mask


def one_way_mask(config: Any, n_hidden: int, real: Tensor) -> Tensor | dict[str, Tensor]:
    """Make the `attention_mask` of a Hugging Face encoder with this config.

    n_hidden: This many leading pieces are hidden from the others.
    real (windows, pieces): 0 on padding, otherwise 1.
    """
    read = torch.arange(real.shape[1], device=real.device)
    allowed = real.bool()[:, None, None] & ((read[:, None] < n_hidden) | (read >= n_hidden))
    return attention_mask(config, allowed)
