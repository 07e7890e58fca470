"""Commands on a DocBin whose entities start or end inside a token."""

import re

import spacy
from spacy.tokens import DocBin
from support import cli

from spacy_promptner.core.entities import Entity
from spacy_promptner.core.offsets import exact_entities, spans_at

ROW = "17|Ada|Boris|London"
NAMES = {"Ada": "PER", "Boris": "PER", "London": "LOC"}


def saved(path, *rows):
    nlp, docs = spacy.blank("en"), []
    for text, names in rows:
        docs.append(doc := nlp(text))
        entities = [Entity(text.index(x), text.index(x) + len(x), names[x]) for x in names]
        doc.spans["sc"], _ = spans_at(doc, "sc", entities)
    DocBin(docs=docs).to_disk(path)
    return path


def test_choosing_labels_keeps_each_entity_of_a_token(tmp_path):
    source, target = saved(tmp_path / "a.spacy", (ROW, NAMES)), tmp_path / "b.spacy"
    assert "repeats" not in cli("promptner", "convert", source, target, "--labels", "PER")
    (doc,) = DocBin().from_disk(target).get_docs(spacy.blank("en").vocab)
    assert [doc.text[x.start : x.end] for x in exact_entities(doc, "sc")] == ["Ada", "Boris"]


def test_debug_data_counts_the_spans_that_a_model_finds_inside_a_token(tmp_path):
    output = cli("promptner", "debug-data", saved(tmp_path / "a.spacy", (ROW, NAMES)))
    assert re.search(r"^Entities +3$", output, re.MULTILINE)
    assert "cannot be learned or found" not in output


def test_debug_data_judges_dev_spans_by_the_view_of_the_training_data(tmp_path):
    train = saved(tmp_path / "a.spacy", (ROW, NAMES))
    rows = (ROW, {"Ada|Boris": "PER", "Lon": "LOC"}), ("We met Ada[2] here.", {"Ada[2]": "PER"})
    output = cli("promptner", "debug-data", train, saved(tmp_path / "b.spacy", *rows))
    assert re.search(r"Misaligned dev spans: 1\..*'Lon'", output)
    assert "Spans across cells in the dev data: 1." in output
    assert "Trimmed dev spans: 1." in output
