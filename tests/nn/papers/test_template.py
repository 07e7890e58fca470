from itertools import permutations
from math import exp, log

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import one_hot

from spacy_promptner.nn.papers.filling import fill, filling_loss
from spacy_promptner.nn.papers.template import Slots, Template, max_pool
from spacy_promptner.nn.spans import fill_padding

ENTITIES = [[0, 1, 1], [1, 1, 2], [1, 2, 1], [2, 2, 2], [0, 2, 2]]


def random_slots(lengths, n_prompts, seed=0):
    torch.manual_seed(seed)
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    starts, ends = fill_padding(
        torch.randn(2, len(lengths), n_prompts, max(lengths)), mask[:, None]
    )
    return Slots(torch.randn(len(lengths), n_prompts, 3), starts, ends, mask)


def gold(*windows):
    return [torch.tensor(entities, dtype=torch.long).view(-1, 3) for entities in windows]


def sigmoid(x):
    return 1 / (1 + exp(-x))


def share(logits, label):
    return exp(logits[label]) / sum(map(exp, logits))


@given(st.integers(0, 5), st.sampled_from(["one-to-many", "one-to-one"]), st.integers(0, 99))
def test_filling_equals_exhaustive_search(n_gold, filling, seed):
    slots, entities = random_slots([3], 5, seed), ENTITIES[:n_gold]
    types, starts, ends = (part[0].tolist() for part in slots[:3])
    # Nine tenths of five prompts is four, and an entity is never left out to keep to that.
    wanted = (entities * 4)[: max(4, n_gold)] if filling == "one-to-many" else entities
    wanted = wanted + [[0, 0, 0]] * (5 - len(wanted))

    def worth(order):
        return sum(
            share(types[p], label) + sigmoid(starts[p][first]) + sigmoid(ends[p][last])
            for p, (first, last, label) in enumerate(order)
            if label
        )

    targets = fill(slots, gold(entities), filling)[0].tolist()
    assert sorted(targets) == sorted(wanted)
    assert worth(targets) == pytest.approx(max(map(worth, permutations(wanted))))


def test_the_papers_50_prompts_take_45_copies_and_the_first_entities_get_the_spare_ones():
    targets = fill(random_slots([3], 50), gold(ENTITIES[:4]), "one-to-many")[0].tolist()
    assert [targets.count(entity) for entity in [*ENTITIES[:4], [0, 0, 0]]] == [12, 11, 11, 11, 5]


def test_static_filling_follows_the_text():
    targets = fill(random_slots([3], 3), gold(ENTITIES[:2]), "static")
    assert targets[0].tolist() == [*ENTITIES[:2], [0, 0, 0]]


def fill_for_the_first_label(answers, multilabel=False):
    """Each prompt is sure of its answer, and the second label is not annotated."""
    starts, ends, types = (20.0 * one_hot(torch.tensor([answers]), 3) - 10).unbind(2)
    slots = Slots(types, starts, ends, torch.ones(1, 3, dtype=torch.bool))
    label_mask = torch.tensor([[True, False]])
    return fill(slots, gold([[0, 1, 1]]), "one-to-many", label_mask, multilabel)[0].tolist()


def test_partial_annotation_leaves_right_prompts_as_they_are():
    answers = [[0, 1, 1]] * 9 + [[1, 1, 2]] * 9 + [[0, 0, 0]] * 2
    assert fill_for_the_first_label(answers) == answers


@pytest.mark.parametrize(("multilabel", "label"), [(False, 1), (True, 2)])
def test_a_gold_span_refutes_an_unannotated_label_unless_it_may_have_two(multilabel, label):
    answers = [[0, 1, 2]] + [[0, 1, 1]] * 8 + [[2, 2, 0]]
    assert fill_for_the_first_label(answers, multilabel)[0] == [0, 1, label]


@pytest.mark.parametrize(
    ("windows", "nil_weight"),
    [
        ([ENTITIES[:2], ENTITIES[:1], ENTITIES[:3]], 6 / 3),
        ([ENTITIES[:1], [], []], 1 / 8),
        ([[], [], []], 1),
        ([ENTITIES[:3], ENTITIES[:2] + ENTITIES[:1], ENTITIES[:3]], 1),
    ],
)
def test_the_loss_equals_a_sum_over_prompts_and_words(windows, nil_weight):
    groups = [(random_slots([3, 2], 3), windows[:2]), (random_slots([4], 3, seed=1), windows[2:])]
    typing = locating = 0.0
    for slots, entities in groups:
        for w, listed in enumerate(entities):
            for p, (first, last, label) in enumerate(listed + [[0, 0, 0]] * (3 - len(listed))):
                typing -= (1 if label else nil_weight) * log(share(slots.types[w, p], label))
                for word in range(slots.mask[w].sum() if label else 0):
                    for logits, edge in ((slots.starts, first), (slots.ends, last)):
                        chance = sigmoid(logits[w, p, word])
                        locating -= log(chance if word == edge else 1 - chance)
    expected = 2 * typing / 9 + 2 * locating / max(sum(map(len, windows)), 1)
    loss = filling_loss([(s, fill(s, gold(*entities), "static")) for s, entities in groups])
    assert loss.item() == pytest.approx(expected, rel=1e-5)


def test_a_word_is_the_maximum_of_its_pieces():
    states = torch.tensor([[[9.0, 9], [-1, -4], [-2, -3], [5, 6]]] * 2)
    pooled, mask = max_pool(states, torch.tensor([[-1, 0, 0, 1], [-1, 0, -1, -1]]))
    assert pooled[mask].tolist() == [[-1, -3], [5, 6], [-1, -4]]


def test_a_prompts_first_token_locates_and_its_last_one_types():
    torch.manual_seed(0)
    sizes = {"prompts": 2, "prompt_length": 3, "width": 8, "layers": 1, "lstm_layers": 1}
    sizes |= {"input_width": 8, "n_labels": 2, "hidden_width": 8}
    network = Template(activation="tanh", locates_only=False, pointing=False, **sizes).eval()
    states = torch.randn(1, 8, 8, requires_grad=True)
    slots = network(states, torch.tensor([[-1] * 6 + [0, 1]]))
    for output, tokens in ((slots.starts, [0, 3]), (slots.types, [2, 5])):
        (gradient,) = torch.autograd.grad(output.sum(), states, retain_graph=True)
        assert gradient[0].any(-1).nonzero().flatten().tolist() == [*tokens, 6, 7]
