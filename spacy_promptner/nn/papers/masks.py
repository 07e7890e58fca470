"""The one-way attention mask: prompts read the text, and the text does not read them."""

from typing import Any

import torch
from torch import Tensor


def one_way_mask(config: Any, n_hidden: int, real: Tensor) -> Tensor | dict[str, Tensor]:
    """Make the `attention_mask` of a Hugging Face encoder with this config.

    It is additive, because eager attention would add a boolean mask as 0 and 1, and leak.

    n_hidden: This many leading pieces are hidden from the others.
    real (windows, pieces): 0 on padding, otherwise 1.
    RETURNS (windows, 1, reader, read): One mask, or one for each type of layer if some slide.
    """
    device = real.device
    reduced = torch.is_autocast_enabled(device.type)
    dtype = torch.get_autocast_dtype(device.type) if reduced else torch.float32
    read = torch.arange(real.shape[1], device=device)
    reader = read[:, None]
    allowed = real.bool()[:, None, None] & ((reader < n_hidden) | (read >= n_hidden))

    def additive(allowed: Tensor) -> Tensor:
        # Padding reads itself, since a row with nothing to read can turn into NaN.
        zeros = torch.zeros_like(allowed, dtype=dtype)
        return zeros.masked_fill_(~allowed & (reader != read), torch.finfo(dtype).min)

    if "sliding_attention" not in (getattr(config, "layer_types", None) or ()):
        return additive(allowed)
    near = (reader - read).abs() <= config.sliding_window
    return {"full_attention": additive(allowed), "sliding_attention": additive(allowed & near)}
