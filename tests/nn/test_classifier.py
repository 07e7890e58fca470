import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_promptner.core.arrays import Mentions, Outputs
from spacy_promptner.nn.classifier import pooler, with_near_misses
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


def spans_within(n_words):
    return st.tuples(*[st.integers(0, n_words - 1)] * 2).map(lambda ends: tuple(sorted(ends)))


@pytest.mark.parametrize("spare", [None, 0, 40])
@given(st.lists(spans_within(35), min_size=1))
@settings(max_examples=40)
def test_a_pooled_span_is_its_ends_its_mean_and_its_maximum_also_in_gradient(spare, spans):
    """spare: By how much the bound on the spans' length exceeds it, if there is a bound."""
    states = torch.randn(35, 3, generator=torch.Generator().manual_seed(0), requires_grad=True)
    inside = [states[first : last + 1] for first, last in spans]
    longest = None if spare is None else max(map(len, inside)) + spare
    vectors, widths = pooler(states, longest)(torch.tensor(spans)).tensor_split([12], 1)
    expected = torch.stack([torch.cat([x[0], x[-1], x.mean(0), x.amax(0)]) for x in inside])
    torch.testing.assert_close(vectors, expected)
    assert (widths.sum(1) == 1).all()
    gradients = (torch.autograd.grad(x.square().sum(), states) for x in (vectors, expected))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@given(
    st.sets(spans_within(6), max_size=5).map(sorted),
    st.dictionaries(
        spans_within(6), st.tuples(st.sampled_from([0.1, 0.5, 0.9]), st.booleans()), min_size=1
    ),
    st.integers(1, 6),
    st.integers(0, 2),
)
def test_near_misses_are_the_likeliest_wrong_spans_within_a_doc(gold, detected, count, padding):
    docs, size = [0, 0, 0, 0, 1, 1], len(gold) + padding
    is_gold = torch.arange(size) < len(gold)
    spans = torch.tensor(gold + [(0, 0)] * padding, dtype=torch.long).view(size, 2)
    openings = torch.arange(count + padding) < count
    scores, kept = map(torch.tensor, zip(*detected.values(), strict=True))
    mentions = with_near_misses(
        Mentions(spans, is_gold[:, None], is_gold, torch.tensor(docs), openings),
        Outputs(torch.tensor(list(detected)), scores[:, None], kept),
    )
    wrong = [
        (-score, span)
        for span, (score, is_kept) in detected.items()
        if is_kept and span not in gold and docs[span[0]] == docs[span[1]]
    ]
    misses = [span for _, span in sorted(wrong)[:count]]
    assert list(map(tuple, mentions.spans[mentions.mask].tolist())) == gold + misses
    assert mentions.labels[mentions.mask, 0].tolist() == [True] * len(gold) + [False] * len(misses)
