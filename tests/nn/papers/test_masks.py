from functools import partial

import pytest
import torch
from transformers import AutoConfig, AutoModel

from spacy_promptner.core.arrays import Sequences
from spacy_promptner.nn.encoder import WordEncoder
from spacy_promptner.nn.papers.masks import one_way_mask

SIZES = {"vocab_size": 20, "hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}
FAMILIES = {
    "bert": {"intermediate_size": 16},
    "roberta": {"intermediate_size": 16},
    "distilbert": {"hidden_dim": 16},
    "modernbert": {"intermediate_size": 16, "local_attention": 4, "pad_token_id": 0},
}
TEXT = [5, 6, 7, 8, 9, 10, 11, 12]


@pytest.fixture(params=["sdpa", "eager"])
def attention(request):
    return request.param


@pytest.fixture(params=FAMILIES)
def encoder(request, attention):
    torch.manual_seed(0)
    config = AutoConfig.for_model(request.param, **SIZES, **FAMILIES[request.param])
    config.initializer_range = 0.5
    transformer = AutoModel.from_config(config, attn_implementation=attention)
    encoder = WordEncoder(transformer, last_layers=1, case_vectors=False)
    encoder.add_vectors(4, [])
    return encoder.eval()


def read(encoder, ids, n_hidden, padding=0):
    batch = torch.tensor([ids + [0] * padding])
    mask = partial(one_way_mask, encoder.transformer.config, n_hidden)
    (states,) = encoder.read([Sequences(batch, (batch != 0).long(), batch * 0, batch)], mask)
    return states[0, : len(ids)]


@pytest.mark.parametrize(("n_hidden", "unchanged"), [(2, True), (0, False)])
def test_the_text_ignores_the_prompts_only_behind_the_mask(encoder, n_hidden, unchanged):
    first, second = (read(encoder, front + TEXT, n_hidden)[2:] for front in ([-1, -2], [-3, -4]))
    assert torch.allclose(first, second, atol=1e-5) == unchanged


def test_prompts_read_the_text_and_each_other_and_nothing_reads_padding(encoder):
    plain = read(encoder, [-1, -2, *TEXT], 2)
    assert not torch.allclose(read(encoder, [-1, -2, *TEXT[::-1]], 2)[0], plain[0], atol=1e-3)
    assert not torch.allclose(read(encoder, [-1, -3, *TEXT], 2)[0], plain[0], atol=1e-3)
    torch.testing.assert_close(
        read(encoder, [-1, -2, *TEXT], 2, padding=9), plain, atol=1e-4, rtol=0
    )


def test_the_text_is_read_as_the_plain_model_reads_it_at_the_same_positions(encoder):
    ids = torch.tensor([[3, 4, *TEXT]])
    plain = encoder.transformer(ids, attention_mask=(ids > 4).long()).last_hidden_state[0]
    torch.testing.assert_close(read(encoder, [-1, -2, *TEXT], 2)[2:], plain[2:], atol=1e-4, rtol=0)
