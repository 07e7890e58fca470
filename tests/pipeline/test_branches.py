"""Adding labels in branches, beside a network that stays as it is."""

import pickle
from functools import cache

import pytest
import spacy
import torch
from spacy.tokens import Span
from support import (
    EXPECTED,
    TEXT,
    cli,
    examples_of,
    exported,
    found,
    modules_of,
    named_parameters,
    toy_docs,
)
from transformers import AutoConfig, AutoModel

from spacy_promptner.core.arrays import Sequences
from spacy_promptner.data.io.docbins import write_docs
from spacy_promptner.nn.encoder import WordEncoder

WORDS = {"TIME": ("noon", "today"), "VERB": ("thanked", "met"), "JOB": ("mayor", "judge")}
pytestmark = pytest.mark.xdist_group("exports")


def marked(label, n=60):
    docs = toy_docs(n, seed=5)
    for doc in docs:
        doc.spans["sc"] = [Span(doc, x.i, x.i + 1, label) for x in doc if x.text in WORDS[label]]
        doc.user_data["promptner.annotated_labels"] = [label]
    return docs


@cache
def with_label(source, label, dev="none"):
    folder = source.parent / f"{source.name}-{label}-{dev}"
    write_docs(marked(label), folder / "new.spacy")
    flags = ["--from", source, "--training.optimizer.learn_rate.peak", 0.003]
    flags += ["--training.max_steps", 60, "--training.eval_frequency", 60]
    dev = folder / "new.spacy" if dev == "own" else dev
    cli("promptner", "train", folder / "new.spacy", dev, folder / "out", *flags)
    return folder / "out/model-best"


def results(nlp, labels):
    docs = list(nlp.pipe(doc.text for doc in toy_docs(20, seed=7)))
    spans = [(i, span) for i, doc in enumerate(docs) for span in doc.spans["sc"]]
    return {(i, x.start, x.end, x.label_): x._.entity_score for i, x in spans if x.label_ in labels}


def named_weights(nlp, name):
    return {key: x.detach().clone() for key, x in named_parameters(nlp.get_pipe(name)).items()}


def in_branch(name):
    """An encoder lists its branches, and the other blocks list the trunk's head and then theirs."""
    return name.startswith(("branches.", "1."))


def started_from(source, name, docs, **initialize):
    nlp = spacy.util.load_model_from_config(spacy.util.load_config(source / "config.cfg"))
    nlp.config["initialize"]["components"] = {name: {"start_from": str(source), **initialize}}
    nlp.config["initialize"]["before_init"] = None
    examples = examples_of(nlp, docs)
    return nlp, nlp.initialize(lambda: examples), examples


def test_the_new_label_is_learned_and_no_old_weight_or_score_moves(trained, nlp, name):
    new = spacy.load(with_label(trained, "TIME", "own"))
    assert found(new(TEXT)) == [*EXPECTED, ("noon", "TIME")]
    before, after = named_weights(nlp, name), named_weights(new, name)
    assert all(torch.equal(weight, after[key]) for key, weight in before.items())
    assert results(new, ["PER", "LOC"]) == pytest.approx(results(nlp, ["PER", "LOC"]), abs=1e-5)
    old, cfg = nlp.get_pipe(name).cfg, new.get_pipe(name).cfg
    assert (cfg["threshold"], cfg["calibration"]) == (old["threshold"], old["calibration"])
    assert cfg["branch_calibrations"]["TIME"] not in [(1, 0), cfg["calibration"]]
    assert found(pickle.loads(pickle.dumps(new))(TEXT)) == found(new(TEXT))


def test_the_frozen_part_has_no_dropout_or_gradient_even_if_a_schedule_thaws_it(trained, name):
    nlp, optimizer, examples = started_from(trained, name, marked("TIME", 8))
    modules = modules_of(nlp.get_pipe(name))
    modes, before = [], named_weights(nlp, name)
    for module in modules.values():
        module.requires_grad_(True)
        for key, layer in module.named_modules():
            if isinstance(layer, torch.nn.Dropout):
                layer.register_forward_hook(
                    lambda x, *_, key=key: modes.append((in_branch(key), x.training))
                )
    nlp.update(examples, sgd=optimizer, drop=0.2)
    assert set(modes) == {(False, False), (True, True)}
    after = named_weights(nlp, name)
    moved = {key for key in before if not torch.equal(before[key], after[key])}
    assert {i for i, _ in moved} == set(modules)
    assert all(in_branch(key) for _, key in moved)


@pytest.mark.slow
def test_three_labels_are_added_in_turn_and_exported(trained, name, corpus):
    model, labels = trained, ["PER", "LOC"]
    for label in WORDS:
        before = results(spacy.load(model), labels)
        model = with_label(model, label, "own")
        assert results(spacy.load(model), labels) == pytest.approx(before, abs=1e-5)
        labels.append(label)
    expected = {*EXPECTED, ("noon", "TIME"), ("thanked", "VERB"), ("mayor", "JOB")}
    assert set(found(spacy.load(model)(TEXT))) == expected
    model = model if name == "splitner" else with_label(trained, "TIME", "own")  # to save time
    copy = spacy.load(exported(model, corpus[1], "--precision", "float32")[0])
    assert results(copy, labels) == pytest.approx(results(spacy.load(model), labels), abs=1e-4)


def test_more_data_for_a_label_goes_on_from_its_branch(trained, name):
    source = with_label(trained, "TIME", "own")
    nlp, _, _ = started_from(source, name, marked("TIME", 8))
    assert nlp.get_pipe(name).branches == [["LOC", "PER"], ["TIME"]]
    assert ("noon", "TIME") in found(nlp(TEXT))


def test_an_old_label_that_the_data_covers_moves_to_the_branch(trained, name):
    docs = toy_docs(8)
    for doc in docs:
        doc.spans["sc"] = [span for span in doc.spans["sc"] if span.label_ == "PER"]
        doc.user_data["promptner.annotated_labels"] = ["PER"]
    nlp, _, _ = started_from(trained, name, docs)
    assert nlp.get_pipe(name).branches == [["LOC"], ["PER"]]
    assert found(nlp(TEXT)) == EXPECTED


def test_data_with_every_label_trains_every_part(trained, name):
    docs = toy_docs(60, seed=5)
    for doc, times in zip(docs, marked("TIME"), strict=True):
        doc.spans["sc"].extend([Span(doc, x.start, x.end, "TIME") for x in times.spans["sc"]])
    nlp, optimizer, examples = started_from(with_label(trained, "TIME", "own"), name, docs)
    assert found(nlp(TEXT)) == [*EXPECTED, ("noon", "TIME")]
    before = named_weights(nlp, name)
    nlp.update(examples, sgd=optimizer)
    moved = [key for key, x in named_weights(nlp, name).items() if not torch.equal(before[key], x)]
    parts = {(i, in_branch(key)) for i, key in moved}
    assert parts == {(i, is_branch) for i, _ in before for is_branch in (False, True)}


def test_tuning_on_the_new_label_leaves_the_old_ones(trained, nlp, tmp_path):
    spacy.load(with_label(trained, "TIME", "own")).to_disk(tmp_path / "model")
    write_docs(marked("TIME", 30), tmp_path / "dev.spacy")
    said = cli("promptner", "tune", tmp_path / "model", tmp_path / "dev.spacy")
    assert "the threshold stays" in said
    after = results(spacy.load(tmp_path / "model"), ["PER", "LOC"])
    assert after == pytest.approx(results(nlp, ["PER", "LOC"]), abs=1e-5)


def test_a_label_with_no_example_stops_with_the_cause(trained, name, tmp_path):
    with pytest.raises(ValueError, match=r"add \['SHIP'\], of which .* has no example"):
        started_from(trained, name, marked("TIME", 8), labels=["SHIP"])
    for doc in (docs := toy_docs(4)):
        doc.spans["sc"] = []
    write_docs(docs, tmp_path / "none.spacy")
    flags = ["--from", trained, "--annotated-labels", "SHIP"]
    said = cli(
        "promptner", "train", tmp_path / "none.spacy", "none", tmp_path / "o", *flags, fails=True
    )
    assert "annotated for ['SHIP'], but have no example" in said


@pytest.mark.parametrize("form", ["promptner_listener"])
def test_a_preset_that_cannot_branch_keeps_its_labels_by_pseudo_labels(trained, name):
    nlp, optimizer, examples = started_from(trained, name, marked("TIME", 24))
    optimizer.learn_rate = 1e-3
    for _ in range(20):
        nlp.update(examples, sgd=optimizer)
    assert len(nlp.get_pipe(name).branches) == 1
    assert set(EXPECTED) <= set(found(nlp(TEXT)))


@pytest.mark.parametrize("kind", ["roberta", "distilbert", "mpnet", "deberta-v2", "electra"])
def test_a_new_branch_gives_the_states_of_its_trunk_in_any_family(kind):
    sizes = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2}
    config = AutoConfig.for_model(kind, **sizes, vocab_size=20, intermediate_size=16)
    encoder = WordEncoder(AutoModel.from_config(config), last_layers=3, case_vectors=False)
    encoder.set_branches([0])
    ids, mask = torch.arange(3, 13).view(2, 5), torch.tensor([[1] * 5, [1, 1, 1, 0, 0]])
    trunk, branch = next(encoder.eval().read([Sequences(ids, mask, mask, mask)])).chunk(2, -1)
    assert torch.allclose(trunk, branch, atol=1e-5)
