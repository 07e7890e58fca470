"""What a caller has set up round a call changes no result."""

import pytest
import spacy
import torch
from support import TEXT, examples_of, found, same, toy_docs, weights


def scores(nlp):
    doc = nlp(TEXT)
    return found(doc), doc.spans["sc"].attrs["scores"].tolist()


def test_a_callers_autocast_changes_no_score_then_or_later(nlp, trained):
    with torch.autocast("cpu", torch.bfloat16):
        inside = scores(nlp)
    assert inside == scores(nlp) == scores(spacy.load(trained))


def test_an_update_learns_although_its_caller_has_turned_gradients_off(nlp, name):
    before = weights(nlp.get_pipe(name))
    with torch.no_grad():
        nlp.update(examples_of(nlp, toy_docs(4)), sgd=nlp.create_optimizer())
    assert not same(weights(nlp.get_pipe(name)), before)


def test_a_model_reads_the_encoder_that_has_replaced_its_listener():
    nlp, docs = spacy.blank("en"), toy_docs(4)
    nlp.add_pipe("tok2vec")
    listener = {"@architectures": "spacy.Tok2VecListener.v1", "width": 96}
    nlp.add_pipe("promptner", config={"model": {"encoder": listener}, "threshold": 0.0})
    nlp.initialize(lambda: examples_of(nlp, docs))
    spans, before = scores(nlp)
    nlp.replace_listeners("tok2vec", "promptner", ["model.encoder"])
    nlp.remove_pipe("tok2vec")
    assert spans and scores(nlp) == (spans, pytest.approx(before, abs=1e-5))
    assert nlp.update(examples_of(nlp, docs))["promptner"] > 0
