from hypothesis import given
from hypothesis import strategies as st
from spacy.lang.en import English

from spacy_promptner.core.entities import Entity, depths
from spacy_promptner.evaluation.answers import Answers
from spacy_promptner.evaluation.breakdown import Breakdown
from spacy_promptner.evaluation.errors import find_errors
from spacy_promptner.evaluation.passages import find_passages

NLP = English()
ENTITIES = st.sets(
    st.builds(
        lambda s, n, t: Entity(s, s + n, t), *[st.integers(1, 12)] * 2, st.sampled_from("AB")
    ),
    max_size=8,
)


def test_errors_get_their_kinds():
    gold = {Entity(0, 4, "A"), Entity(3, 4, "B"), Entity(5, 8, "A"), Entity(9, 10, "A")}
    found = [(0, 4, "A"), (3, 4, "A"), (5, 7, "A"), (7, 8, "A"), (9, 11, "B")]
    errors = find_errors(gold, {Entity(*entity): 0.5 for entity in found})
    assert [(kind, a and a[:3], b and b[:3]) for kind, a, b, _ in errors] == [
        ("type", (3, 4, "B"), (3, 4, "A")),
        ("boundary", (5, 8, "A"), (5, 7, "A")),
        ("spurious", None, (7, 8, "A")),
        ("missed", (9, 10, "A"), None),
        ("spurious", None, (9, 11, "B")),
    ]


@given(ENTITIES, ENTITIES)
def test_every_disagreement_is_in_one_error_and_every_entity_in_each_table(gold, found):
    errors = find_errors(gold, dict.fromkeys(found, 0.5))
    assert sorted(e.gold for e in errors if e.gold) == sorted(gold - found)
    assert sorted(e.predicted for e in errors if e.predicted) == sorted(found - gold)
    breakdown = Breakdown()
    breakdown.add(list(range(0, 27, 2)), gold, found, errors, set())
    tables = breakdown.to_dict()
    for side, entities in ("gold", gold), ("predicted", found):
        assert sum(cell["count"] for cell in tables["confusion"] if cell[side]) == len(entities)
        for name in ("by_label", "by_length", "by_depth"):
            assert sum(row[side] for row in tables[name].values()) == len(entities)


@given(ENTITIES, ENTITIES)
def test_depth_counts_the_longer_spans_round_an_entity(entities, within):
    bounds = {entity[:2] for entity in within}
    assert depths(entities, within) == {
        e: sum(start <= e.start and e.end <= end for start, end in bounds - {e[:2]})
        for e in entities
    }


@given(ENTITIES, ENTITIES)
def test_passages_hold_every_error_with_its_own_text(gold, found):
    doc = NLP("Ab c. De\n\nf \U0001f642g. Hi jk.  Lm n. Opqrs")
    letters, scored = "".join(doc.text.split()), dict.fromkeys(found, 0.5)
    answers = Answers(doc, gold, scored)
    shown = [
        (side, "".join(passage["text"][span["start"] : span["end"]].split()))
        for passage in find_passages(answers, answers.errors)
        for error in passage["errors"]
        for side in ("gold", "predicted")
        if (span := error[side])
    ]
    assert sorted(shown) == sorted(
        (side, letters[entity.start : entity.end])
        for side, entities in (("gold", gold - found), ("predicted", found - gold))
        for entity in entities
    )
