import pytest
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.vocab import Vocab

from spacy_promptner.pipeline.scorer import score_spans


def doc(words, *entities, key="sc"):
    result = Doc(Vocab(), words=words.split(), spaces=[False] * len(words.split()))
    result.spans[key] = [Span(result, *entity) for entity in entities]
    return result


def test_nested_and_misaligned_spans_all_count():
    gold = doc("a b cd e", (0, 3, "X"), (1, 2, "Y"), (2, 3, "Y"))
    predicted = doc("a b c d e", (0, 4, "X"), (1, 2, "Y"), (2, 3, "Y"), (4, 5, "Z"))
    scores = score_spans([Example(predicted, gold)], spans_key="sc")
    assert [scores[f"spans_sc_{m}"] for m in "prf"] == pytest.approx([2 / 4, 2 / 3, 4 / 7])
    assert {label: s["f"] for label, s in scores["spans_sc_per_type"].items()} == {
        "X": 1.0,
        "Y": 0.5,
        "Z": 0.0,
    }


def test_gold_under_another_key_is_reported_rather_than_scored_0():
    with pytest.warns(UserWarning, match=r"They have the keys \['ner'\]"):
        scores = score_spans([Example(doc("a"), doc("a", (0, 1, "X"), key="ner"))], spans_key="sc")
    assert scores["spans_sc_f"] is None
