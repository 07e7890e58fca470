"""The arrangements of splitner's two stages that no preset has."""

import pickle

import pytest
import spacy
from support import TEXT, annotate, exported, fit, found, mixed, named_parameters

from spacy_promptner.data.io.docbins import write_docs

ARRANGEMENTS = {
    "nested, pooled with an encoder": ("default", "default", "default"),
    "nested, pooled with a listener": ("listener", "default", "listener"),
    "nested with a listener, pooled with an encoder": ("listener", "default", "default"),
    "tags, pooled": ("paper", "default"),
    "tags, pooled with an encoder": ("paper", "default", "default"),
    "nested, question": ("default", "paper"),
}
TEXTS = ["Ada met Quito.", "", " \n", "so", f"{TEXT} " * 40]


def trained_on_one_text(encoder, stages):
    nlp = mixed(encoder, *stages)
    example = annotate(nlp, TEXTS[0], (0, 1, "PER"), (2, 3, "LOC"))
    fit(nlp, [example], 60, rate=2e-3)
    return nlp, example


def scores(docs):
    spans = ((i, span) for i, doc in enumerate(docs) for span in doc.spans["sc"])
    return {(i, x.start, x.end, x.label_): x._.entity_score for i, x in spans}


@pytest.mark.parametrize("stages", ARRANGEMENTS.values(), ids=ARRANGEMENTS)
def test_it_learns_and_predicts_alike_in_a_batch_and_once_saved(encoder, stages, tmp_path):
    nlp, example = trained_on_one_text(encoder, stages)
    assert found(nlp(example.text)) == [("Ada", "PER"), ("Quito", "LOC")]
    nlp.to_disk(tmp_path)
    alone, loaded = scores(map(nlp, TEXTS)), spacy.load(tmp_path)
    for copy in (loaded, pickle.loads(pickle.dumps(loaded))):
        assert scores(copy.pipe(TEXTS)) == pytest.approx(alone, abs=1e-4)
    measured = nlp.evaluate([example])
    assert measured["detector_sc_f"] == measured["classifier_sc_acc"] == 1

    nlp.update([example], sgd=False)
    for _, pipe in nlp.pipeline:
        weights = named_parameters(pipe)
        reached = {block for (block, _), weight in weights.items() if weight.grad is not None}
        assert reached == {block for block, _ in weights}


@pytest.mark.slow
def test_a_classifier_with_its_own_encoder_is_exported(encoder, tmp_path):
    nlp, example = trained_on_one_text(encoder, ARRANGEMENTS["nested, pooled with an encoder"])
    nlp.to_disk(tmp_path / "model")
    write_docs([example.reference], dev := tmp_path / "dev.spacy")
    copy = spacy.load(exported(tmp_path / "model", dev, "--precision", "float32")[0])
    assert scores(copy.pipe(TEXTS)) == pytest.approx(scores(nlp.pipe(TEXTS)), abs=1e-4)
    assert copy.evaluate([example])["classifier_sc_acc"] == 1
    small = spacy.load(exported(tmp_path / "model", dev, "--precision", "int8")[0])
    assert found(small(example.text)) == found(example.reference)
