"""A Hugging Face encoder with only its first layers."""

from copy import deepcopy
from typing import Any

import torch

from .pretrained import rebuild


def first_layers(transformer: Any, count: int | None) -> Any:
    """Make it as a saved one is made, from its configuration, so that it is sure to load again."""
    depth = transformer.config.num_hidden_layers
    if count is None or count == depth:
        return transformer
    try:
        config = deepcopy(transformer.config)
        config.num_hidden_layers = count
        for name, value in vars(transformer.config).items():
            if isinstance(value, list | tuple) and len(value) == depth:  # a setting for each layer
                setattr(config, name, value[:count])
        with torch.random.fork_rng(devices=[]):
            cut = rebuild(config.to_json_string(use_diff=False))
        weights = transformer.state_dict()
        cut.load_state_dict({name: weights[name] for name in cut.state_dict()})
        with torch.no_grad():
            cut.eval()(torch.ones(1, 8, dtype=torch.long))
    except Exception as error:  # each family checks its configuration in its own way
        raise ValueError(
            f"This {transformer.config.model_type} encoder cannot keep only some of its layers. "
            "Leave --layers out, or name another encoder."
        ) from error
    return cut
