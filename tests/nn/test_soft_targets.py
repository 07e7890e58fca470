"""Learning from a teacher's probabilities."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import TEXT, annotate, build, fit

from spacy_promptner.core.entities import Entity
from spacy_promptner.core.teaching import TAUGHT, Taught
from spacy_promptner.nn.losses import type_loss


@given(st.integers(0, 99), st.booleans(), st.booleans())
def test_a_soft_loss_is_the_mean_of_the_hard_ones(seed, is_partial, multilabel):
    logits = torch.randn(1, 3, generator=torch.Generator().manual_seed(seed))
    mask = torch.tensor([[True, True, not is_partial]])

    def loss(labels):
        labels = torch.tensor([labels])
        return type_loss(logits, labels, multilabel=multilabel, label_mask=mask).item()

    hard = {0.5: [True, False, False], 0.2: [False, True, False], 0.3: [False] * 3}
    assert loss([0.5, 0.2, 0.0]) == pytest.approx(sum(p * loss(x) for p, x in hard.items()), 1e-5)


def test_a_student_takes_on_the_teachers_doubt(form, encoder):
    nlp = build(form, encoder, pipe__threshold=0.05)
    example = annotate(nlp, TEXT, (3, 4, "LOC"), (5, 6, "PER"))
    soft = {Entity(3, 4, "LOC"): 0.95, Entity(5, 6, "PER"): 0.6, Entity(7, 8, "LOC"): 0.3}
    example.reference.user_data[TAUGHT] = Taught(soft)
    optimizer = fit(nlp, [example], 25, rate=5e-4)
    optimizer.learn_rate = 5e-5  # at the first rate, the scores swing round their targets
    for _ in range(25):
        nlp.update([example], sgd=optimizer)
    doc = nlp(TEXT)
    scores = {Entity(x.start, x.end, x.label_): x._.entity_score for x in doc.spans["sc"]}
    assert scores == pytest.approx(soft, abs=0.15)
