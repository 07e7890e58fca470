"""The attention for training on a CPU gives what torch's own does."""

import pytest
import torch
from support import build, examples_of, fit, toy_docs
from torch.nn.functional import scaled_dot_product_attention

from spacy_promptner.nn import layers
from spacy_promptner.nn.interaction import Interaction

ALMOST_NONE = 1e-6  # a rate that takes the way for dropout, and drops nothing


@pytest.mark.parametrize("kind", ["none", "boolean", "additive"])
def test_it_equals_torch_s_with_any_mask(kind):
    torch.manual_seed(0)
    inputs, allowed = torch.randn(3, 2, 4, 5, 8).unbind(), torch.rand(2, 1, 5, 5) > 0.3
    allowed[..., 0] = True
    mask = {"none": None, "boolean": allowed, "additive": allowed.float().log()}[kind]
    expected = scaled_dot_product_attention(*inputs, attn_mask=mask, scale=0.5)
    assert torch.allclose(layers.attend(*inputs, mask, ALMOST_NONE, 0.5), expected, atol=1e-5)


def test_a_stack_gives_the_same_slots_in_training_as_in_prediction():
    torch.manual_seed(0)
    stack = Interaction(32, layers=2, heads=4, hidden_width=16)
    for layer in stack.modules():
        if isinstance(layer, torch.nn.Dropout):
            layer.p = 0.0
        elif isinstance(layer, torch.nn.MultiheadAttention):
            layer.dropout = ALMOST_NONE
            layer.in_proj_bias.data.normal_()
    visible = (torch.arange(6) < torch.tensor([[6], [2]]))[:, None].expand(-1, 3, -1)
    inputs = torch.randn(2, 3, 32), torch.randn(2, 6, 32), torch.ones(2, 3, 3).bool(), visible
    with torch.autocast("cpu", torch.bfloat16):
        trained = stack.train()(*inputs)
    assert torch.allclose(trained.float(), stack.eval()(*inputs), atol=0.05)


@pytest.mark.parametrize("form", ["promptner_paper", "splitner_default"])
def test_it_serves_an_encoder_in_updates_with_dropout_alone(form, encoder, monkeypatch):
    calls, attend = [], layers.attend
    monkeypatch.setattr(layers, "attend", lambda *x: calls.append(x) or attend(*x))
    nlp = build(form, encoder)
    fit(nlp, examples := examples_of(nlp, toy_docs(4)), 1)
    nlp(examples[0].text)
    assert not calls
    assert sum(nlp.update(examples, drop=0.1).values()) > 0
    assert calls
