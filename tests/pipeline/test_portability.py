"""Pipelines on other systems: with spawned workers, and on a GPU with no network."""

import json

import pytest
import spacy
from support import TEXT, build, every_form, examples_of, fit, found, modules_of, run, toy_docs
from transformers import PreTrainedModel, modeling_utils

SPAWN = """
import json, multiprocessing, sys
import spacy

multiprocessing.set_start_method("spawn")
nlp, text = spacy.load(sys.argv[1]), sys.argv[2]
nlp(text)
docs = nlp.pipe([text] * 2, n_process=2, batch_size=1)
keys = nlp.pipe_names[1:]
print(json.dumps([[[(s.text, s.label_) for s in doc.spans[k]] for k in keys] for doc in docs]))
"""


@pytest.mark.slow
def test_spawned_workers_predict_as_their_parent_does(encoder, tmp_path):
    """One pipeline has a listener and an own encoder of each kind, since a spawn is slow."""
    nlp = build("promptner_listener", encoder, pipe__spans_key="promptner", pipe__threshold=0.0)
    for form in ("promptner_default", "promptner_template", "splitner_default"):
        factory = form.partition("_")[0]
        config = build(form, encoder, pipe__spans_key=form, pipe__threshold=0.0).config
        settings = config.interpolate()["components"][factory]
        nlp.add_pipe(settings.pop("factory"), name=form, config=settings)
    docs, keys = toy_docs(8), nlp.pipe_names[1:]
    for doc in docs:
        doc.spans.update({key: list(doc.spans["sc"]) for key in keys})
    fit(nlp, examples_of(nlp, docs), 10)
    nlp.to_disk(tmp_path)
    expected = [list(map(list, found(nlp(TEXT), key))) for key in keys]
    assert all(expected)
    output = run("-c", SPAWN, tmp_path, TEXT)
    assert json.dumps([expected] * 2) in output


@every_form
def test_no_encoder_is_set_to_fetch_kernels_from_the_hub(form, encoder, toy, tmp_path, monkeypatch):
    monkeypatch.setattr(modeling_utils, "kernelize", lambda *a, **k: pytest.fail("kernelized"))
    nlp = build(form, encoder)
    fit(nlp, examples_of(nlp, toy(4)), 1)
    nlp.to_disk(tmp_path)
    for pipeline in (nlp, spacy.load(tmp_path)):
        blocks = (x for _, pipe in pipeline.pipeline for x in modules_of(pipe).values())
        modules = (module for block in blocks for module in block.modules())
        encoders = [module for module in modules if isinstance(module, PreTrainedModel)]
        assert encoders
        assert not any(module.use_kernels for module in encoders)
