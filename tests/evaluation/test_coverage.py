"""Which gold entities a model leaves showing."""

import pytest
from hypothesis import given as for_any
from hypothesis import strategies as st
from spacy.lang.en import English

from spacy_promptner.core.entities import Entity
from spacy_promptner.data.options import ReadOptions
from spacy_promptner.evaluation.coverage import find_uncovered

DOC = English()("Ab cd\n\nef \U0001f642g hijk  l")
PARTS = st.lists(st.tuples(st.integers(0, 9), st.integers(1, 4)), min_size=1, max_size=3)
ENTITIES = st.sets(
    st.builds(
        lambda parts, label: Entity.from_parts(((a, a + n) for a, n in parts), label),
        PARTS,
        st.sampled_from("AB"),
    ),
    max_size=5,
)


@for_any(ENTITIES, ENTITIES)
def test_an_entity_is_uncovered_if_a_letter_of_it_is_in_no_part_of_any_span(gold, found):
    def letters(*entities):
        return {i for entity in entities for part in entity.parts for i in range(*part)}

    assert find_uncovered(DOC, gold, found) == {x for x in gold if letters(x) - letters(*found)}


@pytest.mark.parametrize(
    ("gold", "found", "coverage"),
    [
        ("[Ada Lee|PER] left", "[Ada Lee|ORG] left", 1),
        ("[Ada Lee|PER] left", "[Ada Lee left|PER]", 1),
        ("[Lee, Ada|PER] left", "[Lee|PER], [Ada|LOC] left", 1),
        ("[Ada Lee|PER] left", "[Ada|PER] Lee left", 0),
        ("[Adas|PER] left", "[Ada|PER]s left", 0),
        ("[Flat 3|LOC] it is", "[Flat|LOC] 3 it is", 0),
        ("[???|PER] left", "??? left", 0),
        ("[the mayor of [Oslo|LOC]|PER]", "the mayor of [Oslo|PER]", 0.5),
    ],
)
def test_labels_and_punctuation_play_no_part(given, gold, found, coverage):
    report = given([gold], [found])
    assert (report.recall, report.coverage) == (0, coverage)


def test_coverage_is_given_by_label_and_by_document(given):
    gold = ["[Ada|PER] left", "[Bo|PER] saw [Oslo|LOC]", "[Cy|PER] left", "[Di|PER] left", "No"]
    own = ["Ada left", "Bo saw [Oslo|PER]", gold[2], "Di left", "No"]
    report = given(gold, own, documents=["first", "first", "second"])
    assert {x: row["coverage"] for x, row in report["by_label"].items()} == {"PER": 0.25, "LOC": 1}
    assert (report["scores"]["covered"], report["documents"]) == (2, 4)
    listed = {x["document"]: [y["text"] for y in x["entities"]] for x in report["uncovered"]}
    assert listed == {"first": ["Ada", "Bo"], "gold.spacy, doc 4": ["Di"]}
    assert report["uncovered"][0]["entities"][1]["place"] == "gold.spacy, doc 2"


def test_only_the_spans_of_the_kept_labels_cover(given):
    assert given(["[Ada|PER]"], ["[Ada|ORG]"], reading=ReadOptions(labels="PER")).coverage == 0
