import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_promptner.nn.classifier import pool
from spacy_promptner.nn.papers.dice import dice_loss


def one_hot(labels, n_labels):
    return torch.tensor([[k == label for k in range(n_labels)] for label in labels])


def test_the_dice_loss_of_a_small_batch_worked_out_on_paper():
    # The scores are 3/4, 1/2 and 1/4, 1/2. So the coefficients are 1.5 / 2 and 1 / 2.
    logits = torch.tensor([[math.log(3), 0.0], [-math.log(3), 0.0]])
    assert dice_loss(logits, one_hot([0, 1], 2)).item() == pytest.approx(1 - (0.75 + 0.5) / 2)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=9), st.integers(0, 99))
def test_the_dice_loss_equals_one_from_soft_true_and_false_positives(labels, seed):
    logits = 3 * torch.randn(len(labels), 4, generator=torch.Generator().manual_seed(seed))
    f_scores = []
    for k, column in enumerate(logits.T.tolist()):
        scores = [(1 / (1 + math.exp(-z)), y == k) for z, y in zip(column, labels, strict=True)]
        hits = sum(score for score, right in scores if right)
        errors = sum(1 - score if right else score for score, right in scores)
        f_scores.append(2 * hits / (2 * hits + errors))
    loss = dice_loss(logits, one_hot(labels, 4)).item()
    assert loss == pytest.approx(1 - sum(f_scores) / 4, abs=1e-3)


def test_a_perfect_batch_loses_the_share_of_the_labels_that_it_lacks():
    labels = one_hot([0, 1, 2], 4)
    assert dice_loss(torch.where(labels, 9.0, -9.0), labels).item() == pytest.approx(0.25, abs=1e-3)


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)).map(sorted), min_size=1))
def test_a_pooled_span_is_its_ends_its_mean_and_its_maximum(spans):
    states = torch.randn(12, 3, generator=torch.Generator().manual_seed(0))
    for (first, last), vector in zip(
        spans, pool(states, torch.tensor(spans) + torch.tensor([0, 1])), strict=True
    ):
        words = states[first : last + 1]
        expected = torch.cat([words[0], words[-1], words.mean(0), words.amax(0)])
        torch.testing.assert_close(vector[:12], expected)
        assert vector[12:].sum() == 1
