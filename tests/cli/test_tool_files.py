"""The files that --to writes keep to each tool's own rules, and claim no more than was known."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from spacy.tokens import Doc
from support import TEXT, cli, found, read_jsonl, toy_docs
from writers import NLP, lines, read_docs

from spacy_promptner.core.label_mask import ANNOTATED_LABELS
from spacy_promptner.data.formats.common.brat_labels import from_brat, to_brat
from spacy_promptner.data.io.docbins import write_docs
from spacy_promptner.data.records import FIELDS

OUTPUTS = {"label-studio": "a.json", "doccano": "a.jsonl", "prodigy": "a.jsonl"}
OUTPUTS |= {"brat": "a", "webanno": "a", "columns": "a.conll"}
OWN = {"id": "case-1", "place": "Cork", "filename": "x.pdf", "tags": ["é", 2]}


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def convert(source, tool, *flags, fails=False):
    """source: Docs, or records as from doccano."""
    if isinstance(source[0], Doc):
        write_docs(source, path := Path("in.spacy"))
    else:
        (path := Path("in.jsonl")).write_text(lines(source), encoding="utf-8")
    words = [path, OUTPUTS[tool], "--to", tool, "--overwrite", *flags]
    return cli("promptner", "convert", *words, fails=fails)


def read_back(tool):
    return read_docs(Path(OUTPUTS[tool]), tokenize=None)[0]


@pytest.mark.parametrize("tool", OUTPUTS)
def test_a_doc_that_nobody_annotated_does_not_come_back_as_having_no_entity(tool):
    gold, empty = toy_docs(4), NLP("Nobody is here .")
    empty.spans["sc"] = []
    docs = [*gold, empty, NLP("Zoe saw Lima .")]
    if tool in ("doccano", "brat", "webanno"):
        said = convert(docs, tool, fails=True)
        assert "in.spacy, doc 6 was never annotated" in said and "--empty" in said
        convert(docs, tool, "--empty", "skip")
        assert list(map(found, read_back(tool))) == [found(x) for x in gold if found(x)]
        convert(docs, tool, "--empty", "keep")
        convert(docs[-1:], tool)  # which can only be meant for annotating
    else:
        said = convert(docs, tool)
        assert list(map(found, read_back(tool))) == list(map(found, [*gold, empty]))
    if tool == "columns":
        assert "never annotated, which columns cannot say (1)" in said
        assert "never annotated" in convert(docs[-1:], tool, fails=True)


@pytest.mark.parametrize("tool", OUTPUTS)
def test_nor_does_a_label_that_nobody_looked_for(tool):
    docs = toy_docs(6)
    docs[1].spans["sc"] = [span for span in docs[1].spans["sc"] if span.label_ == "PER"]
    docs[1].user_data[ANNOTATED_LABELS] = ["PER"]
    assert "doc 2 was not annotated for 'LOC'" in convert(docs, tool, fails=True)
    convert(docs, tool, "--labels", "PER")
    assert "labels that a text covers" in convert(docs, tool, "--empty", "keep")


@pytest.mark.parametrize("tool", OUTPUTS)
def test_a_records_fields_come_back_or_are_counted(tool):
    said = convert([{"text": "Ada left", "label": [[0, 3, "PER"]], **OWN}], tool)
    if tool in ("brat", "webanno", "columns"):
        assert f"fields of texts, which {tool} cannot hold (1)" in said
    else:
        assert "Not kept" not in said
        assert read_back(tool)[0].user_data[FIELDS] == OWN


def test_fields_pass_through_a_docbin_from_convert_or_from_annotate(released):
    Path("in.jsonl").write_text(lines([{"text": TEXT, "label": [[0, 3, "PER"]], "id": 7}]))
    cli("promptner", "convert", "in.jsonl", "a.spacy")
    cli("promptner", "annotate", released("promptner_default"), "in.jsonl", "b.spacy")
    for name in "ab":
        cli("promptner", "convert", f"{name}.spacy", f"{name}.jsonl", "--to", "doccano")
        assert read_jsonl(Path(f"{name}.jsonl"))[0]["meta"]["id"] == 7


def test_a_field_does_not_give_way_to_the_text(released):
    Path("in.jsonl").write_text(lines([{"body": TEXT, "text": "mine"}]))
    flags = ["--to", "label-studio", "--text-field", "body"]
    cli("promptner", "annotate", released("promptner_default"), "in.jsonl", "a.json", *flags)
    assert json.loads(Path("a.json").read_text())[0]["data"] == {"given text": "mine", "text": TEXT}


def test_doccano_gets_the_same_keys_in_every_record_in_ascii_and_no_nan():
    records = [{"text": "Zoë left", "label": [[0, 3, "PER"]], **x} for x in ({}, OWN)]
    records[0] |= {"text": "Zoë came", "weight": float("nan")}
    assert '"Allow overlapping spans"' in convert(records, "doccano")
    written = [json.loads(x) for x in Path("a.jsonl").read_text("ascii").splitlines()]
    assert [list(x) for x in written] == [["text", "label", "offsets", "meta"]] * 2
    assert written[0]["meta"]["weight"] is None


@given(st.text("_x0123DF-# é\U0001f642\n", min_size=1))
@example("_x0023_")
@example("_x0023#")
@example("_xD800_")
@example("--")
def test_a_label_is_one_that_brat_knows_and_reads_back(label):
    assert re.fullmatch(r"[A-Za-z0-9_-]+", name := to_brat(label)) and name.strip("-")
    assert from_brat(name) == label


def test_brat_gets_labels_that_it_knows_and_shows_the_originals():
    labels = ["G#protein", "G_protein", "G protein", "人名", "<b>|"]
    records = [{"text": f"Ada{i} left", "label": [[0, 4, x]]} for i, x in enumerate(labels)]
    assert "'G#protein' as 'G_x0023_protein'" in convert(records, "brat")
    docs, log = read_docs(Path("a"))
    assert ([found(doc)[0][1] for doc in docs], log.lost) == (labels, {})
    names = [path.read_text().split()[1] for path in sorted(Path("a").glob("*.ann"))]
    listed = Path("a/annotation.conf").read_text().split("[entities]")[1].split("[relations]")[0]
    assert listed.split() == sorted(names) and names[1] == "G_protein"
    shown = Path("a/visual.conf").read_text("utf-8")
    assert "G_x0023_protein | G#protein\n" in shown and " | 人名\n" in shown and "<" not in shown


@pytest.mark.parametrize("gap", "\n\x0b\x0c\x1c\x1d\x1e\x85\u2028\u2029")
def test_no_line_break_stands_within_one_of_brats_lines(gap):
    convert([{"text": f"Ada{gap}Marsh left", "label": [[0, 9, "PER"]]}], "brat")
    (path,) = Path("a").glob("*.ann")
    assert path.read_text("utf-8").splitlines() == ["T1\tPER 0 3;4 9\tAda Marsh"]
    (doc,) = read_back("brat")
    assert found(doc) == [(f"Ada{gap}Marsh", "PER")] and not doc.spans.get("sc_parts")


def test_no_sentence_or_token_for_inception_starts_or_ends_in_whitespace():
    text = "Ada left. Bo\u200b came.\t\r\n\u200e So did Cy. \u200f\n"
    assert "Overlap" in convert([{"text": text, "label": [[0, 3, "PER"]]}], "webanno")
    (path,) = Path("a").iterdir()
    rows = path.read_text("utf-8").split("\n")
    sentences = [row.removeprefix("#Text=") for row in rows if row.startswith("#Text=")]
    assert sentences == ["Ada left.", "Bo\u200b came.", "So did Cy."]
    assert all(row.split("\t")[2].isascii() for row in rows if row[:1].isdigit())
    (doc,) = read_back("webanno")
    assert (doc.text, found(doc)) == (text, [("Ada", "PER")])
