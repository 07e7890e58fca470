"""What makes a score mislead reaches whoever asked for it."""

import shutil

import pytest
from support import TEXT, cli, toy_docs
from writers import lines, save

import spacy_promptner as sp
from spacy_promptner.core.aims import Aim

UNKNOWN = r"cannot find these labels: 'Per' \(1\)"


@pytest.fixture
def misspelt(tmp_path):
    return save(tmp_path, lines([{"text": TEXT, "label": [[13, 17, "LOC"], [26, 31, "Per"]]}]))


def test_evaluate_warns_of_what_its_command_prints_once(model, misspelt):
    with pytest.warns(UserWarning, match=UNKNOWN):
        sp.evaluate(model, misspelt)
    assert cli("promptner", "report", model.path, misspelt).count("'Per' (1)") == 1


def test_tune_names_the_label_that_keeps_an_aim_from_being_met(model, misspelt, tmp_path):
    copy = shutil.copytree(model.path, tmp_path / "copy")
    said = cli("promptner", "tune", copy, misspelt, "--min-recall", "PER=0.5", fails=True)
    assert "'Per' (1)" in said and "has no PER entities" in said


@pytest.mark.filterwarnings("ignore:the scores are those")
@pytest.mark.parametrize(
    ("factory", "config", "is_named"),
    [
        ("span_ruler", {"spans_key": "sc"}, True),
        ("merge_entities", {}, True),
        ("span_ruler", {}, False),
        ("sentencizer", {}, False),
    ],
)
def test_a_report_names_a_later_component_that_may_undo_its_coverage(
    model, factory, config, is_named
):
    model.add_pipe(factory, config=config)
    notes = sp.evaluate(model, toy_docs(2, seed=7))["notes"]
    assert any(f"goes on to ['{factory}']" in note for note in notes) == is_named


def test_a_quiet_distill_warns_of_the_text_that_it_leaves_out(model, brief, tmp_path):
    docs = toy_docs(4, seed=7)
    left_out = pytest.warns(UserWarning, match="passages that hold a sentence of --dev")
    with left_out, pytest.raises(ValueError, match="in the 0 words"):
        sp.distill(model, docs, tmp_path / "out", dev=docs, quiet=True, **brief)


@pytest.mark.slow
@pytest.mark.xdist_group("exports")
def test_a_quiet_export_warns_of_an_aim_that_it_cannot_check(model, misspelt, tmp_path):
    model.get_pipe("promptner").cfg["aim"] = Aim("recall", {"PER": 0.8})
    unchecked = pytest.warns(UserWarning, match="no gold to judge int8 by the aim for PER")
    with pytest.warns(UserWarning, match=UNKNOWN), unchecked:
        sp.export(model, tmp_path / "out", misspelt, precision="int8", quiet=True)
