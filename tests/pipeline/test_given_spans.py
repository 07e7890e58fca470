"""The classifier alone, on spans that another component has found."""

import pytest
import spacy
from spacy.tokens import Span
from support import EXPECTED, TEXT, build, cli, examples_of, fit, found, offsets, toy_docs

from spacy_promptner import spans_to_json
from spacy_promptner.core.entities import Entity
from spacy_promptner.core.offsets import spans_at

pytestmark = pytest.mark.xdist_group("classifier")


@pytest.fixture(scope="module")
def saved(nested_corpus, encoder, tmp_path_factory):
    output = tmp_path_factory.mktemp("classifier")
    flags = ["--component=splitner", "--preset=classifier", "--encoder", encoder, "--epochs=4"]
    cli("promptner", "train", *nested_corpus, output, *flags)
    return output / "model-best"


@pytest.fixture
def typer(saved):
    return spacy.load(saved)


def given(nlp, text, *bounds):
    doc = nlp.make_doc(text)
    doc.spans["ruler"] = [Span(doc, start, end, "MENTION") for start, end in bounds]
    return nlp(doc)


def test_it_trains_on_gold_spans_and_is_scored_on_them(typer):
    scores = typer.meta["performance"]
    assert scores["spans_sc_f"] == scores["classifier_sc_acc"] > 0.95
    assert "detector_sc_f" not in scores


def test_it_labels_the_matches_of_a_span_ruler_and_leaves_their_group(typer):
    ruler = typer.add_pipe("span_ruler", first=True)
    ruler.add_patterns([{"label": "X", "pattern": text} for text, _ in EXPECTED])
    doc, other = typer.pipe([TEXT, "Nobody called."])
    assert found(doc) == EXPECTED
    assert {span.label_ for span in doc.spans["ruler"]} == {"X"}
    assert found(other) == []


def test_every_given_span_is_returned_once_however_odd_or_long(typer):
    text = "Ada " + "met the judge " * 400 + "today"
    doc = given(typer, text, (1, 3), (2, 5), (2, 5), (0, 1202))
    assert [entity[:2] for entity in offsets(doc)] == [(0, 1202), (1, 3), (2, 5)]


def test_a_doc_with_thousands_of_mentions_is_typed_in_order(typer):
    bounds = [(i + a, i + b) for i in range(0, 9 * 700, 9) for a, b in [(0, 4), (3, 4), (5, 6)]]
    assert found(given(typer, f"{TEXT} " * 700, *bounds)) == EXPECTED * 700


def test_whitespace_is_trimmed_and_a_span_of_nothing_else_is_reported(typer):
    with pytest.warns(UserWarning, match="hold only whitespace"):
        doc = given(typer, "Ada \n met", (0, 2), (1, 2))
    assert found(doc) == [("Ada", "PER")]


def test_a_missing_group_is_named(typer):
    with pytest.raises(ValueError, match=r"doc.spans\['ruler'\].*span_ruler or span_finder"):
        typer(TEXT)


@pytest.mark.parametrize("source", ["default", "listener"])
def test_a_pooled_classifier_trains_beside_a_span_finder_and_labels_its_spans(encoder, source):
    config = build(f"splitner_{source}", encoder, pipe__candidates_key="sc").config
    model = config["components"]["splitner"]["model"]
    model["classifier"]["encoder"], model["detector"] = model["detector"]["encoder"], None
    nlp = spacy.util.load_model_from_config(config)
    nlp.add_pipe("span_finder", before="splitner")
    fit(nlp, examples_of(nlp, toy_docs(16)), 30, rate=2e-3)
    untyped, doc = nlp(TEXT, disable=["splitner"]), nlp(TEXT)
    assert {entity[:2] for entity in offsets(doc)} <= {entity[:2] for entity in offsets(untyped)}
    assert set(EXPECTED) <= set(found(doc))


def test_a_pooled_classifier_with_nothing_to_read_asks_for_an_encoder(encoder):
    config = build("splitner_default", encoder, pipe__candidates_key="ruler").config
    config["components"]["splitner"]["model"]["detector"] = None
    nlp = spacy.util.load_model_from_config(config)
    with pytest.raises(ValueError, match="Give the classifier an encoder section"):
        fit(nlp, examples_of(nlp, toy_docs(2)), 0)


def given_names(nlp, text, *names):
    doc = nlp.make_doc(text)
    entities = [Entity(text.index(x), text.index(x) + len(x), "MENTION") for x in names]
    doc.spans["ruler"], _ = spans_at(doc, "ruler", entities)
    return doc


MARKED = [
    ("We gave [18]F-FDG to them.", "[18]F-FDG", "F-FDG"),
    ("High Lp[a] levels", "Lp[a]"),
    ("Nobody called.",),
    ("Use __init__ here", "__init__"),
    ("a Paris- based firm", "Paris-"),
    ("Ada is in <Title> there[3].", "Ada", "<Title>", "[3]"),
    ("17|Ada|Boris|x", "Ada", "Ada|Boris", "Bor"),
    (TEXT, "Oslo"),
]


def test_a_given_span_keeps_its_characters_whatever_the_model_reads(typer):
    pipe, expected = typer.get_pipe("splitner"), [sorted(names) for _, *names in MARKED]
    together = typer.pipe([given_names(typer, *row) for row in MARKED])
    alone = [typer(given_names(typer, *row)) for row in MARKED]
    for docs in together, alone:
        assert [sorted(x["text"] for x in spans_to_json(doc)) for doc in docs] == expected
    docs = [given_names(typer, *row) for row in MARKED]
    proposed = zip(docs, pipe.propose(docs), strict=True)
    assert [sorted(doc.text[a:b] for a, b in x.spans.tolist()) for doc, x in proposed] == expected


def test_a_span_with_markup_at_its_edge_is_typed_as_its_words_are(typer):
    (marked,) = spans_to_json(typer(given_names(typer, "Ada met <b>Oslo</b>.", "<b>Oslo</b>")))
    (plain,) = spans_to_json(typer(given_names(typer, "Ada met <b>Oslo</b>.", "Oslo")))
    assert marked == plain | {"start": 8, "end": 19, "text": "<b>Oslo</b>"}


def test_given_spans_conflict_by_their_own_characters(typer):
    typer.get_pipe("splitner").cfg["overlap"] = "flat"
    doc = typer(given_names(typer, "We gave [18]F-FDG to them.", "[18]F-FDG", "F-FDG"))
    assert len(doc.spans["sc"]) == 1
