import pytest
from support import build, examples_of, fit, toy_docs

from spacy_promptner.evaluation.sweep import Sweep


def test_one_pass_finds_the_threshold_that_evaluating_each_finds(encoder):
    nlp = build("promptner_default", encoder)
    fit(nlp, examples_of(nlp, toy_docs(8)), 5)
    dev = examples_of(nlp, toy_docs(20, seed=1))
    sweep = Sweep(nlp, "promptner", dev)
    threshold = sweep.best_threshold()
    scores = sweep.scores(threshold)
    pipe = nlp.get_pipe("promptner")
    assert pipe.cfg["threshold"] == 0.5

    f_scores = {}
    for step in range(1, 20):
        pipe.cfg["threshold"] = step / 20
        f_scores[step / 20] = nlp.evaluate(dev)["spans_sc_f"]
    assert len(set(f_scores.values())) > 3
    assert scores["spans_sc_f"] == pytest.approx(max(f_scores.values())) == f_scores[threshold]
