"""What a report says of a model's aim and of its saved thresholds."""

import pytest
import spacy
from support import TEXT, cli
from writers import lines, save

from spacy_promptner import evaluate
from spacy_promptner.core.aims import Aim, Aimed

# The model finds both people and the place, and not the time.
SPANS = [[0, 17, "PER"], [13, 17, "LOC"], [26, 31, "PER"], [35, 39, "PER"]]


@pytest.fixture(scope="module")
def nlp(released):
    return spacy.load(
        released("promptner_default"), config={"components.promptner.threshold": 0.42}
    )


@pytest.fixture
def data(tmp_path):
    return save(tmp_path, lines([{"text": TEXT, "label": SPANS}]))


def aimed(nlp, aim, label_thresholds=None):
    nlp.get_pipe("promptner").cfg |= {"aim": aim, "aimed": Aimed(0.42, label_thresholds or {})}
    return nlp


@pytest.mark.parametrize(
    ("aim", "thresholds", "holds", "reached"),
    [
        (Aim("recall", {"LOC": 0.9, None: 0.75}), {}, True, [1, 3 / 4]),
        (Aim("recall", {"PER": 0.7, None: 0.7}), {}, False, [2 / 3, 3 / 4]),
        (Aim("precision", {"LOC": 0.9, None: 0.9}), {"LOC": 1.0}, None, [None, 1]),
    ],
)
def test_an_aim_holds_if_the_data_reaches_each_goal(nlp, data, aim, thresholds, holds, reached):
    result = evaluate(aimed(nlp, aim, thresholds), data)["aim"]
    assert (result["holds"], [goal["reached"] for goal in result["goals"]]) == (holds, reached)


def test_the_command_says_that_an_aim_does_not_hold(nlp, data, tmp_path):
    aimed(nlp, Aim("recall", {"PER": 0.7})).to_disk(tmp_path / "model")
    assert cli("promptner", "report", tmp_path / "model", data).endswith(
        "The aim, a recall of 70% for PER, does NOT hold on this data, which shows 66.7% for PER.\n"
    )


@pytest.mark.parametrize(
    ("thresholds", "row", "state"),
    [
        ({}, "0.42 (saved)\t100.0\t75.0\t85.7", "holds"),
        ({"LOC": 1.0}, "0.42 (LOC 1) (saved)\t100.0\t50.0\t66.7", "does NOT hold"),
    ],
)
def test_the_page_marks_the_saved_thresholds(browser, nlp, data, thresholds, row, state):
    report = evaluate(aimed(nlp, Aim("recall", {None: 0.7}), thresholds), data)
    with browser.new_page() as page:
        page.set_content(report.to_html())
        page.click("#thresholds summary")
        assert page.locator("#thresholds .current").all_inner_texts() == [row]
        assert float(page.get_attribute("#curve .current", "cx")) == 300 * report.recall
        assert f"{state} on this data" in page.inner_text("#aim")
