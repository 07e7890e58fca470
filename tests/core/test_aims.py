"""Reading an aim, and saying what became of it."""

import json

import pytest

from spacy_promptner.core.aims import Aim, Standing, explain_aim


@pytest.mark.parametrize(
    "wanted",
    [
        "PER=0.9,0.8",
        " .8 , PER = 0.90, ",
        ["0.8", "PER=0.9"],
        {None: 0.8, "PER": 0.9},
    ],
)
def test_every_way_to_write_an_aim_gives_the_same(wanted):
    aim = Aim.parse(wanted, None)
    assert (aim.option, aim.value) == ("--min-recall", "PER=0.9,0.8")
    assert str(aim) == "a recall of 90% for PER and 80% overall"
    assert Aim.from_dict(json.loads(json.dumps(aim.to_dict()))) == aim


def test_a_number_is_for_all_entities_and_a_label_may_hold_any_sign():
    assert Aim.parse(None, 0.9) == Aim("precision", {None: 0.9})
    assert Aim.parse("a=b c=0.5", None).goals == {"a=b c": 0.5}
    assert Aim.parse(None, None) is None
    assert Aim.parse("None", None).goals == {}


@pytest.mark.parametrize(
    "wanted",
    ["95", "95%", "0,95", "1", "0", "-0.5", "nan", "", "PER", "PER=", "=0.9", "PER:0.9", {}, True],
)
def test_what_is_no_share_is_refused_with_an_example(wanted):
    with pytest.raises(ValueError, match=r"--min-precision is .*above 0 and below 1.*PER=0\.98"):
        Aim.parse(None, wanted)


@pytest.mark.parametrize("wanted", ["0.9,0.8", "PER=0.9,PER=0.8", ["0.9", "0.9"]])
def test_a_goal_cannot_be_set_twice(wanted):
    with pytest.raises(ValueError, match="sets one goal twice"):
        Aim.parse(wanted, None)


def test_both_aims_at_once_are_refused():
    with pytest.raises(ValueError, match=r"--min-recall and --min-precision .* Give one"):
        Aim.parse(0.9, 0.9)


def test_each_missed_goal_gets_the_best_that_can_be_had_and_what_it_would_take():
    standings = [
        Standing("LOC", 0.9, 0.0, 0.0, 0, 70),
        Standing("ORG", 0.9, 0.99, 0.95, 900, 300),
        Standing("PER", 0.9, 0.93, 0.879, 400, 1234),
        Standing(None, 0.9, 0.85, 0.82, 1300, None),
    ]
    aim = Aim("recall", {x.label: x.least for x in standings})
    first, loc, per, overall = explain_aim(aim, standings).split("\n")
    assert first.endswith("is NOT met.")
    assert "has no LOC entities" in loc
    assert "at least 70" in loc
    assert all(part in per for part in ("93.0%", "400 PER", "supports 0.87", "at least 1,300"))
    assert all(part in overall for part in ("85.0%", "supports 0.82", "a better model"))
