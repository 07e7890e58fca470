"""A sweep decodes few times, and gives what running the pipeline at each setting gives."""

import pytest
import spacy
from support import examples_of, toy_docs

from spacy_promptner.core.calibration import Calibration
from spacy_promptner.core.decoding import Decoder
from spacy_promptner.core.metrics import count
from spacy_promptner.evaluation.sweep import DevData, Sweep
from spacy_promptner.pipeline.scorer import entities_of


def check(sweep, nlp, thresholds):
    for threshold in thresholds:
        sweep.pipe.cfg["threshold"] = threshold
        docs = nlp.pipe(example.predicted.copy() for example in sweep.examples)
        found = [entities_of(doc, "sc") for doc in docs]
        assert list(map(set, sweep.predictions(threshold))) == found
        assert sweep.counts(threshold) == count(zip(sweep.gold, found, strict=True))[0]
    assert any(found)


@pytest.mark.parametrize("form", ["promptner_default", "promptner_paper"])
def test_a_sweep_follows_the_threshold_and_the_settings(released, form):
    nlp = spacy.load(released(form))
    sweep = Sweep(nlp, "promptner", examples_of(nlp, toy_docs(10, seed=3)))
    check(sweep, nlp, [0.9, 0.0, 0.5])
    sweep.pipe.cfg["calibration"] = Calibration(0.2, -0.5)
    check(sweep, nlp, [0.6, 0.3])
    sweep.pipe.cfg["overlap"] = "flat"
    check(sweep, nlp, [0.3])


def test_the_best_threshold_and_its_scores_take_one_decoding(released, monkeypatch):
    nlp, calls, decode = spacy.load(released("promptner_default")), [], Decoder.decode
    examples = examples_of(nlp, toy_docs(10))
    monkeypatch.setattr(Decoder, "decode", lambda *x: calls.append(x) or decode(*x))
    sweep = Sweep(nlp, "promptner", DevData(examples, "sc"))
    assert sweep.scores(sweep.best_threshold())["spans_sc_f"] > 0.9
    assert len(calls) == 1
    assert not any(example.predicted.spans or example.predicted.user_data for example in examples)


def test_dev_data_serves_a_pipeline_that_retokenizes_too(released):
    nlp = spacy.load(released("promptner_default"))
    data = DevData(examples_of(nlp, toy_docs(10)), "sc")
    check(Sweep(nlp, "promptner", data), nlp, [0.5])
    nlp.add_pipe("token_splitter", first=True, config={"min_length": 6, "split_length": 4})
    check(Sweep(nlp, "promptner", data), nlp, [0.1])
