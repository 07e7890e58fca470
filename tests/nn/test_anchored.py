from math import exp, log

import pytest
import torch

from spacy_promptner.core.arrays import Windows
from spacy_promptner.nn.anchored import Anchored, Prompts, matching_cost, set_loss
from spacy_promptner.nn.finder import WindowGold
from spacy_promptner.nn.layers import PackedDropout
from spacy_promptner.nn.matching import match_each
from spacy_promptner.nn.proposer import Proposer
from spacy_promptner.nn.spans import fill_padding

STARTS = [[0.6, 0.2, 0.1, 0.1], [0.1, 0.1, 0.7, 0.1], [0.25, 0.25, 0.25, 0.25]]
ENDS = [[0.1, 0.3, 0.5, 0.1], [0.1, 0.1, 0.6, 0.2], [0.25, 0.25, 0.25, 0.25]]
TYPES = [[1.0, -1.0], [0.5, 2.0], [3.0, 0.0]]


def three_prompts(anchors):
    return Prompts(
        torch.tensor([anchors]),
        torch.ones(1, 3, dtype=torch.bool),
        torch.tensor([TYPES]),
        torch.tensor([STARTS]).log(),
        torch.tensor([ENDS]).log(),
    )


def gold(spans, labels):
    return WindowGold(torch.tensor([spans]), torch.tensor([labels], dtype=torch.bool))


def matched_loss(prompts, gold, multilabel):
    taken = match_each(matching_cost(prompts, gold, multilabel=multilabel))
    return set_loss(prompts, gold, taken, multilabel)


def share(prompt, label):
    odds = [1.0, *map(exp, TYPES[prompt])]
    return odds[0 if label is None else label + 1] / sum(odds)


def sigmoid(x):
    return 1 / (1 + exp(-x))


def test_set_loss_equals_the_likelihood_worked_out_on_paper():
    # Prompt 1 sits on the second span. Prompt 0 is the nearest to the first, and 2 is nil.
    prompts = three_prompts([[0, 1], [2, 2], [2, 3]])
    loss = matched_loss(prompts, gold([[0, 2], [2, 2]], [[1, 0], [0, 1]]), multilabel=False)
    likelihood = (share(0, 0) * 0.6 * 0.5) * (share(1, 1) * 0.7 * 0.6) * share(2, None)
    assert loss.item() == pytest.approx(-log(likelihood))


def test_a_prompt_anchored_on_the_gold_span_beats_one_that_predicts_it_better():
    prompts = three_prompts([[0, 1], [3, 3], [0, 2]])
    loss = matched_loss(prompts, gold([[0, 2]], [[1, 0]]), multilabel=False)
    likelihood = share(0, None) * share(1, None) * (share(2, 0) * 0.25 * 0.25)
    assert loss.item() == pytest.approx(-log(likelihood))


def test_an_exact_anchor_is_not_given_up_to_match_one_more_span():
    prompts = three_prompts([[0, 2], [0, 1], [3, 3]])
    loss = matched_loss(prompts, gold([[0, 2], [2, 2]], [[1, 0], [0, 1]]), multilabel=False)
    likelihood = (share(0, 0) * 0.6 * 0.5) * share(1, None) * share(2, None)
    assert loss.item() == pytest.approx(-log(likelihood))


def test_multilabel_loss_scores_each_label_on_its_own():
    prompts = three_prompts([[0, 1], [2, 2], [3, 3]])
    loss = matched_loss(prompts, gold([[2, 2]], [[1, 1]]), multilabel=True)
    nil = sigmoid(-1.0) * sigmoid(1.0) * sigmoid(-3.0) * sigmoid(0.0)
    assert loss.item() == pytest.approx(-log(nil * sigmoid(0.5) * sigmoid(2.0) * 0.7 * 0.6))


def test_without_gold_every_prompt_is_nil():
    loss = matched_loss(three_prompts([[0, 1]] * 3), gold([[0, 0]], [[0, 0]]), multilabel=False)
    assert loss.item() == pytest.approx(-sum(log(share(p, None)) for p in range(3)))


def words(n):
    torch.manual_seed(0)
    places = torch.arange(n)[None]
    return torch.randn(1, n, 8), Windows(places, torch.zeros_like(places), torch.tensor([n]))


def test_proposer_loss_is_the_cross_entropy_of_every_span_at_both_stages():
    text, proposer = words(4), Proposer(8, 8)
    proposals = proposer(*text, gold([[1, 3]], [[1]]))
    grid, _ = proposer.score_edges(*text)
    assert sorted(proposals.spans[0].tolist()) == [[a, b] for a in range(4) for b in range(a, 4)]
    expected = 0.0
    for span, logit in zip(proposals.spans[0].tolist(), proposals.logits[0], strict=True):
        sign = 1 if span == [1, 3] else -1
        expected -= log(sigmoid(sign * logit.item()) * sigmoid(sign * grid[0, *span].item()))
    assert proposals.loss.item() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("bias", "n", "expected"), [(-50, 40, 12), (-50, 5, 4), (50, 40, 80)])
def test_prompts_number_from_a_share_of_the_words_to_twice_as_many(bias, n, expected):
    sizes = {"input_width": 8, "n_labels": 1, "width": 8, "layers": 1, "tagging": 0.0}
    network = Anchored(
        multilabel=False, lstm=True, locates_only=False, characters=False, **sizes
    ).eval()
    torch.nn.init.constant_(network.proposer.output.bias, bias)
    assert network(*words(n))[0].mask.sum() == expected


def test_masked_logits_stay_finite_in_float16():
    logits = fill_padding(torch.zeros(2, dtype=torch.float16), torch.tensor([True, False]))
    assert logits.isfinite().all()
    assert logits.softmax(0).tolist() == [1, 0]


def test_packed_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = PackedDropout(0.1)(torch.ones(333, 301))
    assert (dropped == 0).float().mean() == pytest.approx(0.1, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.005)
