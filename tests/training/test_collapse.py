"""The `paper` preset tells its prompts apart, and `train` says so when they give one answer."""

import random

import pytest
import spacy
from spacy.tokens import Span
from support import NAMES, PLACES, build, cli, examples_of, fit, found, size_flags, toy_docs

from spacy_promptner.core.defaults import ENCODER
from spacy_promptner.data.io.docbins import write_docs

PUBLISHED = ["--components.promptner.model.pointing=false"]
PUBLISHED += ["--components.promptner.model.rate_scale=10"]
COLLAPSED = "all the prompts give one answer"
FIRMS = ["Siemens", "Nokia", "Toyota", "Boeing", "Nestle", "Samsung"]
FORMS = [
    "{PER} left {ORG} for {LOC}.",
    "In {LOC}, {ORG} hired {PER}.",
    "{ORG} sent {PER} to {LOC}.",
]


def three_each(n, seed):
    rng, nlp, docs = random.Random(seed), spacy.blank("en"), []
    choices = {"PER": NAMES, "LOC": PLACES, "ORG": FIRMS}
    for _ in range(n):
        words = {label: rng.choice(own) for label, own in choices.items()}
        docs.append(doc := nlp(rng.choice(FORMS).format(**words)))
        labels = {word: label for label, word in words.items()}
        doc.spans["sc"] = [Span(doc, x.i, x.i + 1, labels[x.text]) for x in doc if x.text in labels]
    return docs


@pytest.fixture
def train(tmp_path):
    def train(steps, *flags):
        write_docs(three_each(80, seed=1), tmp_path / "train.spacy")
        arguments = [tmp_path / "train.spacy", "none", tmp_path / "out", "--preset=paper", *flags]
        schedule = [f"--training.{name}={steps}" for name in ("max_steps", "eval_frequency")]
        return cli("promptner", "train", *arguments, *schedule, "--training.batcher.size=4")

    return train


@pytest.mark.slow
def test_the_shipped_preset_finds_all_three_entities_with_a_real_encoder(train, tmp_path):
    assert COLLAPSED not in train(120, "--encoder", ENCODER)
    nlp, seen = spacy.load(tmp_path / "out/model-best"), {x.text for x in three_each(80, seed=1)}
    new = [doc for doc in three_each(20, seed=2) if doc.text not in seen][:10]
    assert len(new) == 10
    assert [found(nlp(doc.text)) for doc in new] == list(map(found, new))


@pytest.mark.slow
def test_the_published_start_sets_off_the_warning(train):
    said = train(120, "--encoder", ENCODER, *PUBLISHED)
    assert COLLAPSED in said and "--components.promptner.model.pointing true" in said


def test_prompts_that_have_started_apart_get_other_advice(train, encoder, monkeypatch):
    counts = [(3, 1)] * 4 + [(3, 3)] * 3
    monkeypatch.setattr("spacy_promptner.pipeline.base.SpanPipe.count_answers", lambda *_: counts)
    flags = ["--encoder", encoder, "--overwrite", *size_flags("promptner_paper")]
    said = train(1, *flags)
    assert f"At update 1, {COLLAPSED} in 4 of 7 sentences" in said and "with a lower" in said
    counts.append((2, 2))
    assert COLLAPSED not in train(1, *flags)


def test_answers_are_counted_where_a_sentence_has_several_spans(encoder):
    nlp, docs = build("promptner_paper", encoder), toy_docs(30)
    fit(nlp, examples := examples_of(nlp, docs), 0)
    pipe = nlp.get_pipe("promptner")
    counts = pipe.count_answers(examples)
    sizes = [len(doc.spans["sc"]) for doc in docs]
    assert sorted(n_gold for n_gold, _ in counts) == sorted(n for n in sizes if n > 1)
    assert max(n_answers for _, n_answers in counts) > 1
    network = pipe.model.blocks["head"].module
    for head in (network.start_head, network.end_head):
        head.slot.weight.data.zero_()  # every prompt then scores the words alike
    assert {n_answers for _, n_answers in pipe.count_answers(examples)} <= {0, 1}
