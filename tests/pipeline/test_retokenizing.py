"""Spans, scores, parts and relatives after a Doc's tokens or its group have changed."""

import warnings

import pytest
import spacy
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin, Span
from support import COORDINATED, TEXT

from spacy_promptner import spans_to_json


@pytest.fixture(scope="module")
def in_parts(parts_model):
    return spacy.load(parts_model)(f"{COORDINATED} {COORDINATED}")


def merge(doc, start, end):
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[start:end])


def test_merge_entities_leaves_the_spans_on_their_words(trained, name):
    nlp = spacy.load(trained, config={f"components.{name}.set_ents": True})
    before = nlp(TEXT)
    nlp.add_pipe("merge_entities")
    with warnings.catch_warnings(action="ignore"):
        doc = nlp(TEXT)
    edges = {x for token in doc for x in (token.idx, token.idx + len(token))}
    assert spans_to_json(doc) == [
        x for x in spans_to_json(before) if {x["start"], x["end"]} < edges
    ]


@pytest.mark.parametrize("change", ["none", "rebuilt", "stored"])
def test_a_span_inside_a_merged_token_goes_with_a_warning(nlp, change):
    doc = nlp(TEXT)
    mayor, _, clara = spans_to_json(doc)
    doc.spans["theirs"] = [doc[3:4]]
    if change == "rebuilt":
        doc.spans["sc"] = list(doc.spans["sc"])
    elif change == "stored":
        doc = next(DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(nlp.vocab))
    assert [x.text for x in doc.spans["sc"][0]._.entity_children] == ["Oslo"]
    with pytest.warns(UserWarning, match=r"took spans out of doc.spans\['sc'\]"):
        merge(doc, 0, 4)
    assert spans_to_json(doc) == [mayor, clara]
    assert doc.spans["sc"][0]._.entity_children == []
    assert doc.spans["theirs"][0].start == 3
    if change != "rebuilt":
        scores = [mayor["score"], clara["score"]]
        assert doc.spans["sc"].attrs["scores"] == pytest.approx(scores, abs=1e-4)


def test_a_split_moves_the_spans_even_if_a_merge_restores_the_length(nlp):
    doc = nlp(TEXT)
    before = spans_to_json(doc)
    with doc.retokenize() as retokenizer:
        retokenizer.split(doc[3], ["Os", "lo"], [doc[2], doc[2]])
        retokenizer.merge(doc[6:8])
    assert spans_to_json(doc) == before
    assert [(x.start, x.end) for x in doc.spans["sc"]] == [(0, 5), (3, 5), (6, 7)]


def test_a_span_inside_a_token_keeps_its_exact_characters(nlp):
    doc = nlp(Doc(nlp.vocab, ["So", "then", "Boris", "thanked", "(Clara)", "today"]))
    before = spans_to_json(doc)
    assert [row["text"] for row in before] == ["Boris", "Clara"]
    merge(doc, 0, 2)
    assert spans_to_json(doc) == before


@seed(0)
@settings(max_examples=40, deadline=None)
@given(st.integers(0, 18), st.integers(2, 4))
def test_an_entity_keeps_all_its_parts_or_goes_with_them(in_parts, start, length):
    doc, before = in_parts.copy(), spans_to_json(in_parts)
    assert any("parts" in row for row in before)
    merged = doc[start : start + length]
    inside = range(merged.start_char + 1, merged.end_char)
    with warnings.catch_warnings(action="ignore"):
        merge(doc, merged.start, merged.end)
    kept = [
        row
        for row in before
        if not any(x["start"] in inside or x["end"] in inside for x in row.get("parts", [row]))
    ]
    assert spans_to_json(doc) == kept
    assert len(doc.spans["sc_parts"]) == sum(len(row.get("parts", ())) for row in kept)


@pytest.mark.parametrize(("n_sentences", "is_rebuilt"), [(1, False), (100, True), (700, False)])
def test_relatives_follow_a_span_that_is_put_in_anothers_place(released, n_sentences, is_rebuilt):
    doc = spacy.load(released("promptner_default"))(f"{TEXT} " * n_sentences + "Ada met Boris.")
    if is_rebuilt:
        doc.spans["sc"] = list(doc.spans["sc"])
    group = doc.spans["sc"]
    assert len(group) > 2.9 * n_sentences
    assert [x.text for x in group[0]._.entity_children] == ["Oslo"]
    group[2] = Span(doc, 0, 2, "PER")
    assert [x.text for x in group[0]._.entity_children] == ["The mayor", "Oslo"]
    group[3] = Span(doc, 2, 4, "LOC")
    assert group[1]._.entity_parent.text == "of Oslo"
