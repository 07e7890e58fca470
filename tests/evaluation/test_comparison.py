"""`report --against`, and the place of a passage."""

import json
import re

import numpy
import pytest
import spacy
from scipy import stats
from support import NAMES, cli, toy_docs
from writers import as_export, lines, read_docs, save

from spacy_promptner.data.gold.places import locator
from spacy_promptner.evaluation.bootstrap import Outcome, paired_bootstrap
from spacy_promptner.evaluation.wording import verdict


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
    outcomes = [Outcome(i, "X", True, (True, i % 10 > 0), (True, i % 5 > 0)) for i in range(2000)]
    changes, signs = paired_bootstrap(outcomes, 2000)[None], numpy.array([1, 0, -1])
    recalls, coverages = (x + signs * 1.96 * (x * (1 - x) / 2000) ** 0.5 for x in (0.9, 0.8))
    expected = {"f": (1 - recalls) / (1 + recalls), "r": 1 - recalls, "coverage": 1 - coverages}
    for key, gaps in (expected | {"p": [0, 0, 0]}).items():
        change = changes[key]
        assert [change.low, change.difference, change.high] == pytest.approx(gaps, abs=1.5e-3)


def test_the_interval_of_ten_documents_is_as_wide_as_students():
    missed = numpy.array([1, 3, 4, 6, 9, 10, 13, 14, 17, 19])
    outcomes = [
        Outcome(i, "X", True, (True, k >= n), (True, True))
        for i, n in enumerate(missed)
        for k in range(20)
    ]
    change = paired_bootstrap(outcomes, 10)[None]["r"]
    expected = stats.ttest_1samp(missed / 20, 0).confidence_interval()
    assert (change.low, change.high) == pytest.approx(expected, abs=0.02)


def test_a_change_in_recall_is_named_where_f1_is_the_same(given):
    """One model finds half the names and nothing else, the other all and as many wrong spans."""
    gold, high = "[Ada|PER] met [Bo|PER] in May {}", "[Ada|PER] met Bo in May {}"
    low = "[Ada|PER] [met|PER] [Bo|PER] in [May|PER] {}"
    report = given(*([text.format(i) for i in range(30)] for text in (gold, high, low)))
    against = report["against"]
    assert against["scores"]["difference"] == 0
    for row in against["scores"], against["by_label"]["PER"]:
        assert {key: (x["difference"], x["verdict"]) for key, x in row["measures"].items()} == {
            "f": (0, "unclear"),
            "p": (0.5, "better"),
            "r": (-0.5, "worse"),
            "coverage": (-0.5, "worse"),
        }
    assert verdict(against) == (
        "The model is better in precision, but worse in recall and coverage, by more than chance "
        "explains. This data cannot tell them apart in F1."
    )
    assert (len(report["uncovered"]), against["uncovered_documents"]) == (30, 0)


def test_the_command_names_the_recall_that_a_threshold_costs(against, released, tmp_path):
    nlp = spacy.load(released("promptner_default"))
    scores = [x for doc in nlp.pipe(toy_docs(40, seed=3)) for x in doc.spans["sc"].attrs["scores"]]
    settings = {"components.promptner.threshold": float(numpy.median(scores))}
    spacy.load(released("promptner_default"), config=settings).to_disk(tmp_path / "high")
    said, _ = against(tmp_path / "high")
    assert re.search(r"All +Recall +100.0 +\S+ +\+\S+ +\+\S+ to \+\S+ +better", said)
    assert "better in F1, recall and coverage" in said and "apart in precision" in said


@pytest.mark.parametrize(
    ("size", "drawn", "word"),
    [
        (1, "100 documents", "worse"),
        (10, "10 documents", "unclear"),
        (50, "100 sentences", "worse"),
    ],
)
def test_whole_documents_are_drawn_where_there_are_enough(given, size, drawn, word):
    """The model misses the first ten sentences, which may be no more than one hard document."""
    gold = [f"[Ada|PER] left at {i}" for i in range(100)]
    own = [f"Ada left at {i}" for i in range(10)] + gold[10:]
    against = given(gold, own, gold, documents=[i // size for i in range(100)])["against"]
    assert "{count} {unit}".format(**against["drawn"]) == drawn
    assert against["scores"]["measures"]["r"]["verdict"] == word


def test_no_span_of_a_fixed_error_is_still_wrong(given):
    report = given(["[Ada Lee|PER] left"], ["[[Ada|PER] Lee|PER] left"], ["[Ada|PER] Lee left"])
    (passage,), (fixed,) = report["passages"], report["against"]["fixed"]
    assert [(x["kind"], x["predicted"]["end"]) for x in passage["errors"]] == [("spurious", 3)]
    assert [(x["kind"], x["predicted"]) for x in fixed["errors"]] == [("missed", None)]
    assert report["against"]["broken"] == []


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
