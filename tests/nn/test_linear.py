from copy import deepcopy

import pytest
import torch
from torch import nn

from spacy_promptner.nn import linear


@pytest.mark.parametrize("shape", [(1, 5), (3, 11), (2, 32), (5, 3, 7), (0, 4)])
def test_rounding_changes_no_value_and_no_gradient(shape):
    torch.manual_seed(0)
    plain, values = nn.Linear(8, 6), torch.randn(*shape, 8, requires_grad=True)

    def run(layer):
        with torch.autocast("cpu", torch.bfloat16):
            output = layer(values)
        return output, torch.autograd.grad(output.square().sum(), [values, *layer.parameters()])

    torch.testing.assert_close(
        run(linear.round_rows(deepcopy(plain))), run(plain), rtol=0.02, atol=0.02
    )


def test_only_reduced_precision_is_rounded(monkeypatch):
    seen, layer = set(), linear.round_rows(nn.Linear(4, 4))
    monkeypatch.setattr(linear, "linear", lambda rows, *_: seen.add(len(rows)) or rows)
    for dtype, expected in ((torch.float32, set()), (torch.bfloat16, {64, 96})):
        for n_rows in range(20, 97):
            layer.to(dtype)(torch.zeros(n_rows, 4, dtype=dtype))
        assert seen == expected
