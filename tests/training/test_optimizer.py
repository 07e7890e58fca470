from itertools import islice

import numpy
import pytest
import torch

from spacy_promptner.training.optimizer import make_fused_adam_v1, warmup_decay_v1


def test_fused_adam_follows_torchs_plain_adamw():
    rng = numpy.random.default_rng(0)
    ours = rng.normal(size=(5, 7)).astype("float32")
    theirs = torch.nn.Parameter(torch.tensor(ours))
    fused = make_fused_adam_v1(0.01, weight_decay=0.1, grad_clip=2.0)
    plain = torch.optim.AdamW([theirs], lr=0.03, weight_decay=0.1)
    for _ in range(5):
        gradient = rng.normal(size=ours.shape).astype("float32")
        theirs.grad = torch.tensor(gradient)
        torch.nn.utils.clip_grad_norm_([theirs], 2.0)
        plain.step()
        ours, gradient = fused((0, "W"), ours, gradient, lr_scale=3.0)
        assert not gradient.any()
    numpy.testing.assert_allclose(ours, theirs.detach(), atol=1e-5)


def test_the_rate_climbs_then_falls_to_0():
    rates = list(islice(warmup_decay_v1(1.0, 6, warmup=1 / 3), 8))
    assert rates == pytest.approx([0.5, 1, 1, 0.75, 0.5, 0.25, 0, 0])


def test_a_loop_of_ones_own_gets_the_peak_rate(nlp):
    peak = nlp.config["training"]["optimizer"]["learn_rate"]["peak"]
    assert nlp.resume_training().learn_rate == peak
