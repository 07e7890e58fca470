import pytest
import torch

from spacy_promptner.models.papers.template_slots import are_used_up, read_slots
from spacy_promptner.nn.papers.template import Slots

NIL, PER = [0.9, 0.1], [0.2, 0.8]
FIRST, SECOND = [0.9, 0.01], [0.01, 0.7]


def window(*prompts):
    """Each prompt is its probabilities of type, start and end."""
    types, starts, ends = (torch.tensor([part]) for part in zip(*prompts, strict=True))
    return Slots(types.log(), starts.logit(), ends.logit(), torch.ones(1, 2, dtype=torch.bool))


@pytest.mark.parametrize(("decoding", "score"), [("paper", 0.7), ("joint", 0.8 * 0.9 * 0.7)])
def test_nil_and_backward_prompts_are_dropped_and_the_rest_scored(decoding, score):
    slots = window((NIL, FIRST, FIRST), (PER, SECOND, FIRST), (PER, FIRST, SECOND))
    (candidates,) = read_slots(slots, decoding)
    assert candidates.spans.tolist() == [[0, 2]]
    assert candidates.scores.tolist() == [[pytest.approx(score)]]
    assert candidates.ranks.tolist() == [pytest.approx(0.8)]


@pytest.mark.parametrize(("kind", "expected"), [(PER, True), (NIL, False)])
def test_prompts_are_used_up_when_nearly_all_have_an_answer_of_their_own(kind, expected):
    slots = window((PER, FIRST, FIRST), (kind, SECOND, SECOND), (PER, FIRST, FIRST))
    assert are_used_up(slots, crowd=3) == [expected]


@pytest.mark.parametrize(
    ("starts", "crowd", "expected"),
    [([0.99, 0.45], 2, True), ([0.99, 0.45], 3, False), ([0.99, 0.01], 1, False)],
)
def test_prompts_are_used_up_when_they_waver_in_a_crowded_window(starts, crowd, expected):
    assert are_used_up(window(*[([0.01, 0.99], starts, FIRST)] * 3), crowd) == [expected]
