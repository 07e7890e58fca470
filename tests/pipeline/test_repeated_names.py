"""A pipeline raises a name's other mentions by a strength that is tuned, saved, or set."""

import shutil

import numpy
import pytest
import spacy
from spacy.tokens import Doc, Span
from support import cli, examples_of, toy_docs

from spacy_promptner.core.decoding import Candidates, as_spans
from spacy_promptner.data.io.docbins import write_docs
from spacy_promptner.evaluation.sweep import Sweep
from spacy_promptner.evaluation.tuning import tune_repeats

ADA, OTHER = "Ada met nobody today. ", "Boris thanked nobody at noon. "


def doubt(doc):
    """Of the first word's being a person."""
    return 1 - next(x._.entity_score for x in doc.spans["sc"] if x.text == "Ada")


def load(folder, repeats):
    name = folder.name.partition("_")[0]
    return spacy.load(folder, config={f"components.{name}.repeats": repeats})


@pytest.mark.parametrize("kind", ["default", "export"])
def test_a_second_mention_raises_the_first_in_its_doc_alone(released, name, kind):
    folder, texts = released(f"{name}_{kind}"), [ADA + ADA, ADA + OTHER, ADA]
    saved, none, some = (list(map(doubt, load(folder, x).pipe(texts))) for x in (None, 0, 3))
    assert saved == none
    assert some[0] < none[0] / 2
    assert some[1:] == none[1:]


def test_it_reaches_across_the_sections_of_a_long_doc(released):
    text, folder = ADA + OTHER * 1500 + ADA, released("promptner_default")
    assert doubt(load(folder, 3)(text)) < doubt(load(folder, 0)(text)) / 2


def test_a_strength_out_of_range_is_refused(released):
    with pytest.raises(ValueError, match=r"repeats = -1.*between 0"):
        load(released("promptner_default"), -1)


def test_lone_sentences_give_the_usual_strength_and_a_users_own_wins(released, tmp_path):
    model = shutil.copytree(released("promptner_default"), tmp_path / "promptner_tuned")
    write_docs(toy_docs(20, seed=5), tmp_path / "dev.spacy")
    assert "Repeats" in cli("promptner", "tune", model, tmp_path / "dev.spacy")
    nlp = spacy.load(model)
    assert doubt(nlp(ADA + ADA)) == doubt(load(model, 3)(ADA + ADA))
    assert doubt(nlp(ADA + ADA)) < doubt(load(model, 0)(ADA + ADA))

    nlp.get_pipe("promptner").cfg["repeats"] = 0.5
    nlp.to_disk(model)
    cli("promptner", "tune", model, tmp_path / "dev.spacy")
    assert spacy.load(model).get_pipe("promptner").decoder.repeats == 0.5


@pytest.mark.xdist_group("commands")
def test_train_leaves_a_pipeline_that_raises_repeats(toy_model):
    none = spacy.load(toy_model, config={"components.promptner.repeats": 0})
    assert doubt(spacy.load(toy_model)(ADA + ADA)) < doubt(none(ADA + ADA))


def test_the_strength_is_none_where_repeats_mislead(released):
    """The gold has the first mention alone, and the model's scores are set to agree."""
    nlp = spacy.load(released("promptner_default"))
    pipe, gold = nlp.get_pipe("promptner"), nlp.make_doc(ADA + ADA)
    gold.spans["sc"] = [Span(gold, 0, 1, "PER")]
    scores = numpy.zeros((2, len(pipe.labels)), "float32")
    scores[:, pipe.labels.index("PER")] = 0.7, 0.58
    pipe.model.launch = lambda batch: lambda: Candidates(as_spans([(0, 1), (5, 6)]), scores)
    sweep = Sweep(nlp, "promptner", examples_of(nlp, [gold]))
    tune_repeats(sweep)
    assert pipe.decoder.repeats == 0
    assert sweep.f1(sweep.best_threshold()) == 1


def test_a_sweep_gives_what_the_pipeline_gives(trained):
    nlp = load(trained, 3)
    gold = Doc.from_docs(toy_docs(6))
    sweep = Sweep(nlp, nlp.pipe_names[0], examples_of(nlp, [gold]))
    doc = nlp(gold.text)
    scores = sorted(doc.spans["sc"].attrs["scores"].tolist())
    assert sorted(sweep.predictions(sweep.pipe.cfg["threshold"])[0].values()) == scores
