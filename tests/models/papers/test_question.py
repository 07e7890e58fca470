from copy import deepcopy

import pytest
import torch
from transformers import AutoConfig, AutoModel

from spacy_promptner.core.arrays import Sequences
from spacy_promptner.models.papers.question import shorten_last_layer
from spacy_promptner.nn.encoder import WordEncoder

SHORTENED = ["bert", "camembert", "electra", "roberta", "xlm-roberta"]


@pytest.mark.parametrize("last_layers", [1, 2])
@pytest.mark.parametrize("family", [*SHORTENED, "mpnet"])
def test_the_first_state_alone_has_the_same_value_and_gradient(family, last_layers):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 24, "num_attention_heads": 2}
    config = AutoConfig.for_model(family, vocab_size=30, num_hidden_layers=2, **sizes)
    transformer = AutoModel.from_config(config).double().eval()
    ids = torch.randint(3, 30, (3, 7))
    mask = (torch.arange(7) < torch.tensor([[7], [4], [2]])).long()
    batch = Sequences(ids, mask, words=mask - 1, cases=torch.zeros_like(ids))
    direction = torch.randn(16)

    def read(first_only):
        design = {"last_layers": last_layers, "case_vectors": False}
        encoder = WordEncoder(deepcopy(transformer), **design)
        if first_only:
            shorten_last_layer(encoder.transformer)
        lengths = []
        encoder.transformer.encoder.layer[-1].intermediate.register_forward_hook(
            lambda layer, inputs, output: lengths.append(output.shape[1])
        )
        (states,) = encoder.read([batch], kept=slice(1 if first_only else None))
        (states[:, 0] * direction).sum().backward()
        return states, [weight.grad for weight in encoder.parameters()], lengths

    states, gradients, _ = read(first_only=False)
    first, first_gradients, lengths = read(first_only=True)
    torch.testing.assert_close(first, states[:, :1])
    torch.testing.assert_close(first_gradients, gradients)
    assert lengths == [1 if family in SHORTENED else 7]
