"""`report --against`, and the place of a passage."""

import json

import numpy
import pytest
import spacy
from support import NAMES, cli, toy_docs
from writers import as_export, lines, read_docs, save

from spacy_promptner.data.gold.places import locator
from spacy_promptner.evaluation.bootstrap import Outcome, paired_bootstrap


@pytest.fixture
def against(released, tmp_path):
    def against(other, *flags, fails=False):
        data = save(tmp_path, as_export(toy_docs(40, seed=3)), "gold.jsonl")
        model, flags = released("promptner_default"), ["--json", tmp_path / "r.json", *flags]
        said = cli("promptner", "report", model, data, "--against", other, *flags, fails=fails)
        return said, None if fails else json.loads((tmp_path / "r.json").read_text())["against"]

    return against


def test_a_model_does_not_differ_from_itself(against, released):
    said, result = against(released("promptner_default"))
    assert (result["scores"]["low"], result["scores"]["high"]) == (0, 0)
    assert result["changes"] == {"fixed": 0, "broken": 0}
    assert "to tell them apart" in said


def test_any_pipeline_can_be_the_other_once_its_labels_are_ours(against, tmp_path):
    other, patterns = spacy.blank("en"), [{"label": "PERSON", "pattern": x} for x in NAMES]
    other.add_pipe("span_ruler").add_patterns([*patterns, {"label": "TIME", "pattern": "noon"}])
    other.to_disk(tmp_path / "other")
    assert "Rename them with --map" in against(tmp_path / "other", fails=True)[0]
    said, result = against(tmp_path / "other", "--map", "PERSON=PER")
    assert 0 < result["scores"]["low"] < result["scores"]["difference"] < result["scores"]["high"]
    assert result["by_label"]["LOC"]["other_f"] == 0 < result["by_label"]["PER"]["other_f"]
    assert "['TIME'] were left out" in said and "is better" in said


def test_the_interval_is_that_of_the_normal_approximation():
    """The first finds every span and the second misses a tenth, so the gap is (1 - r) / (1 + r)."""
    outcomes = [Outcome(i, "X", True, True, i % 10 > 0) for i in range(2000)]
    row, margin = paired_bootstrap(outcomes, 2000)[None], 1.96 * (0.09 / 2000) ** 0.5
    recalls = numpy.array([0.9 + margin, 0.9, 0.9 - margin])
    expected = (1 - recalls) / (1 + recalls)
    assert [row["low"], row["difference"], row["high"]] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Bo\tO\n\n\nAda\tB-PER\nleft\tO\n# a = b\n.\tO\nCy\tO\n", "a, line 8"),
        (lines([{"text": "Ada left. Cy", "label": [[0, 3, "P"]]}]), "a, line 1, character 11"),
        (
            lines([{"text": "Ada left.\n\nCy", "label": [[0, 3, "P"]]}]),
            "a, line 1, line 3 of the text",
        ),
    ],
)
def test_a_later_sentence_has_its_own_place(content, expected, tmp_path):
    docs, _ = read_docs(save(tmp_path, content, "a"))
    assert locator(docs[-1])(len("Adaleft.")) == expected
