from copy import deepcopy

import pytest
import torch
from torch import nn

from spacy_promptner.nn import layers


@pytest.mark.parametrize("shape", [(1, 5), (3, 11), (2, 32), (5, 3, 7), (0, 4)])
def test_rounding_changes_no_value_and_no_gradient(shape):
    torch.manual_seed(0)
    plain, values = nn.Linear(8, 6), torch.randn(*shape, 8, requires_grad=True)

    def run(layer):
        with torch.autocast("cpu", torch.bfloat16):
            output = layer(values)
        return output, torch.autograd.grad(output.square().sum(), [values, *layer.parameters()])

    torch.testing.assert_close(
        run(layers.speed_up(deepcopy(plain))), run(plain), rtol=0.02, atol=0.02
    )


def test_products_come_in_few_shapes(monkeypatch):
    seen, layer = set(), layers.speed_up(nn.Linear(4, 4))
    monkeypatch.setattr(layers, "linear", lambda rows, *_: seen.add(len(rows)) or rows)
    with torch.autocast("cpu", torch.bfloat16):
        for n_rows in range(32, 97):
            layer(torch.zeros(n_rows, 4))
    assert seen == {32, 64, 96}


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("shape", [(3,), (2, 37), (128,), (4, 32)])
def test_a_large_layer_in_float32_equals_torch_s_in_training_and_in_prediction(shape, bias):
    torch.manual_seed(0)
    plain, values = nn.Linear(256, 300, bias), torch.randn(*shape, 256, requires_grad=True)
    quick = layers.speed_up(deepcopy(plain))

    def run(layer):
        output = layer(values).div_(2)  # in place, as Longformer does
        return output, torch.autograd.grad(output.square().sum(), [values, *layer.parameters()])

    torch.testing.assert_close(run(quick), run(plain), rtol=1e-3, atol=1e-3)
    with torch.inference_mode():
        torch.testing.assert_close(quick(values), plain(values), rtol=1e-4, atol=1e-4)
