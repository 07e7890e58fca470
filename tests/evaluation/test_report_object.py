"""What a Python caller gets of a report, and gives to it."""

import json

import pytest
import spacy
from support import toy_docs
from writers import as_export, save

from spacy_promptner.evaluation.job import make_report

GOLD, OWN = ["[Ada|PER] met [Bo|PER] at [Lee Hall|LOC]"], ["[Ada|PER] met [Bo|LOC] at Lee Hall"]


def test_loaded_pipelines_give_the_report_of_their_folders(released, tmp_path, capsys):
    data, folder = save(tmp_path, as_export(toy_docs(5))), released("promptner_default")
    nlp = spacy.load(folder)
    nlp.max_length = 5
    before = nlp.get_pipe("promptner").to_bytes()
    assert make_report(nlp, data, against=nlp) == make_report(folder, data, against=str(folder))
    assert (nlp.max_length, nlp.get_pipe("promptner").to_bytes()) == (5, before)
    assert capsys.readouterr() == ("", "")


def test_a_report_gives_its_figures_and_saves_them(given, tmp_path):
    report = given(GOLD, OWN)
    figures = report.precision, report.recall, report.f1, report.coverage
    assert figures == (1 / 2, 1 / 3, 2 / 5, 2 / 3)
    assert repr(report) == "Report(precision=0.500, recall=0.333, f1=0.400, coverage=0.667)"
    for name in ["a.JSON", "a.html"] * 2:
        report.save(str(tmp_path / name))
    assert json.loads((tmp_path / "a.JSON").read_bytes()) == dict(report)
    assert (tmp_path / "a.html").read_text(encoding="utf-8") == report.to_html()


def test_saving_expands_a_home_folder(given, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    given(GOLD, OWN).save("~/a.html")
    assert (tmp_path / "a.html").is_file()


def test_saving_replaces_no_input_and_no_other_file_unasked(given, tmp_path):
    report, mine = given(GOLD, OWN), save(tmp_path, "mine", "notes.html")
    with pytest.raises(ValueError, match="would be overwritten"):
        report.save(tmp_path / "gold.spacy", overwrite=True)
    with pytest.raises(ValueError, match="is not a report"):
        report.save(mine)
    report.save(mine, overwrite=True)
    assert "Lee Hall" in mine.read_text(encoding="utf-8")
