"""A Hugging Face encoder with only its first layers."""

from contextlib import ExitStack
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor

from ..nn.branch import first_output, stack_of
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
        # A list may have had that length by chance.
        torch.testing.assert_close(
            *(_states_of(x, count - 1) for x in (cut.eval(), transformer)), atol=1e-3, rtol=1e-3
        )
    except Exception as error:  # each family checks its configuration in its own way
        raise ValueError(
            f"This {transformer.config.model_type} encoder cannot keep only some of its layers. "
            "Leave --layers out, or name another encoder."
        ) from error
    return cut


def _states_of(transformer: Any, layer: int) -> list[Tensor]:
    """Run the model on eight pieces, and give that layer's states if it has such a layer."""
    found: list[Tensor] = []
    stack = stack_of(transformer)
    with ExitStack() as hooks, torch.no_grad():
        if stack is not None:
            hooks.enter_context(
                stack[layer].register_forward_hook(
                    lambda _, args, out: found.append(first_output(out)[:, :8])
                )
            )
        transformer(torch.arange(5, 13)[None])
    return found
