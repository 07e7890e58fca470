from itertools import permutations

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_promptner.nn.matching import match


@given(st.integers(0, 5), st.integers(0, 5), st.sampled_from([0, 0.3, 0.7]), st.integers(0, 999))
def test_matching_equals_exhaustive_search(n_prompts, n_gold, forbidden, seed):
    rng = numpy.random.default_rng(seed)
    cost = rng.normal(size=(n_prompts, n_gold))
    cost[rng.random(cost.shape) < forbidden] = numpy.inf

    outcomes = []
    for order in permutations(range(max(n_prompts, n_gold))):
        pairs = [(p, g) for p, g in enumerate(order) if p < n_prompts and g < n_gold]
        costs = [cost[pair] for pair in pairs if cost[pair] < numpy.inf]
        outcomes.append((-len(costs), sum(costs)))
    most, cheapest = min(outcomes)

    prompts, gold = match(cost)
    assert len(set(prompts)) == len(set(gold)) == len(gold) == -most
    assert cost[prompts, gold].sum() == pytest.approx(cheapest)
