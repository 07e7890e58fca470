"""--fields, and tags under any key."""

import json

import pytest
import spacy
from support import cli
from writers import lines, table

from spacy_promptner.data.corpus import make_corpus_v1
from spacy_promptner.data.options import ReadOptions
from spacy_promptner.data.records import DOCUMENT, FIELDS

ADA = [[("Ada", "PER")]]
TEXT, WORDS, TAGS = "Oh, Ada", ["Oh", "Ada"], ["O", "B-PER"]
SPAN = {"start": 4, "end": 7, "label": "PER"}
OWN = {"body": TEXT, "found": [{"from": 4, "to": 7, "kind": "PER"}]}
NAMES = "text=body,spans=found,start=from,end=to,label=kind"


@pytest.mark.parametrize(
    ("content", "fields"),
    [
        (lines([OWN]), NAMES),
        (lines([OWN | {"text": "A title", "label": [[0, 2, "X"]], "data": {"a": "b"}}]), NAMES),
        (lines([OWN | {"answer": "accept"}, OWN | {"body": "Not Bob", "answer": "reject"}]), NAMES),
        (lines([OWN | {"tokens": ["Oh", ",", "Ada"]}]), NAMES),
        (lines([OWN | {"tokens": 3}]), NAMES),
        (lines([{"note": TEXT, "entities": [SPAN]}]), "text=note"),
        (lines([{"note": TEXT, "spans": [SPAN]}]), " Text = NOTE "),
        (lines([{"a": {"b": TEXT, "c": [SPAN]}}]), "text=a.b,spans=a.c"),
        (lines([{"text": TEXT, "spans": [SPAN | {"label": "x", "a": {"b": "PER"}}]}]), "label=a.b"),
        (
            lines([{"text": TEXT, "spans": [{"start_offset": 4, "end_offset": 7, "is": "PER"}]}]),
            "label=is",
        ),
        (lines([[TEXT, {"found": OWN["found"]}]]), NAMES.removeprefix("text=body,")),
        (lines([{"w": WORDS, "e": [[1, 2, "PER"]]}]), "tokens=w,spans=e"),
        (lines([{"text": WORDS, "t": TAGS, "ner_tags": ["B-X", "O"]}]), "tokens=text,tags=t"),
        (table([["Body", "Found"], [TEXT, json.dumps(OWN["found"])]], ";"), NAMES),
        (
            table([["Body", "From", "To", "Kind", "Text"], [TEXT, 4, 7, "PER", "A longer title"]]),
            "text=body,start=from,end=to,label=kind",
        ),
        ({"a.jsonl": lines([OWN]), "b.json": '{"version": 1}'}, NAMES),
        ("Ada\tB-PER\n", NAMES),
    ],
    ids=range(17),
)
def test_records_are_read_by_the_keys_that_are_named(read, content, fields):
    assert read(content, fields=fields)[0] == ADA


def test_other_roles_and_a_key_that_moved_aside(read):
    span = {"from": 5, "to": 8, "kind": "PER", "value": "Ada"}
    record = {"body": TEXT, "found": [span], "case": "c1", "text": "A title"}
    assert read(lines([record]), fields=f"{NAMES},mention=value,document=case")[0] == ADA
    assert read.docs[0].user_data[DOCUMENT] == "corpus, c1"
    assert read.docs[0].user_data[FIELDS] == {"doc_id": "c1", "record text": "A title"}


@pytest.mark.parametrize(
    ("record", "fields", "message"),
    [
        (OWN, None, r"no known format has the keys \['body', 'found'\].* --fields"),
        ({"text": TEXT, "spans": OWN["found"]}, None, "guessed to be prodigy.* --fields"),
        ({"text": TEXT, "spans": [{"start": 4, "end": 7, "is": "PER"}]}, None, "'is'.* --fields"),
        ({"text": TEXT, "label": [], "found": [SPAN]}, None, "under 'found'.* --fields"),
        (OWN, NAMES.replace("=body", "=bod"), r"text=bod, but no record has that key.*'body'"),
        (OWN, NAMES.replace("=kind", "=sort"), r"label=sort, but no span has that key.*'kind'"),
        ({"text": TEXT, "spans": [SPAN]}, "spans=found", "no record has that key"),
        ({"tokens": WORDS, "a": TAGS, "b": TAGS}, None, r"under \['a', 'b'\].*--fields tags=a"),
    ],
)
def test_an_error_names_the_flag(read, record, fields, message):
    with pytest.raises(ValueError, match=message):
        read(lines([record]), fields=fields)


@pytest.mark.parametrize("fields", ["", "text", "body=text", "text=a,text=b", "spans=a,tags=b"])
def test_a_flag_that_makes_no_sense_is_refused(fields):
    with pytest.raises(ValueError, match="--fields"):
        ReadOptions(fields=fields)


def test_tags_are_found_under_any_key_but_those_of_grammar(read):
    record = {"tokens": WORDS, "pos": ["UH", "NNP"], "chunk_tags": ["O", "B-NP"], "gold": TAGS}
    assert read(lines([record | {"ids": [4, 5]}]))[0] == ADA
    info = json.dumps({"features": {"bio": {"feature": {"names": TAGS}}}})
    files = {"a.jsonl": lines([{"tokens": WORDS, "bio": [0, 1]}]), "dataset_info.json": info}
    assert read(files)[0] == read(files, fields="tags=bio")[0] == ADA


LAYOUTS = {
    "doccano": lambda label: {"text": TEXT, "label": [[4, 7, label]]},
    "prodigy": lambda label: {"text": TEXT, "spans": [SPAN | {"label": label}], "_session_id": "s"},
    "huggingface": lambda label: {"tokens": WORDS, "ner_tags": ["O", f"B-{label}"]},
    "spert": lambda label: {"tokens": WORDS, "entities": [{"start": 1, "end": 2, "type": label}]},
    "spacy-pairs": lambda label: {"entities": [[4, 7, label]]},
    "span-rows": lambda label: {"text": TEXT, **SPAN, "label": label},
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_format_honours_the_annotator_and_the_document(read, name):
    answers = {"ida": "PER", "tom": "LOC", "uma": "LOC"}
    records = [LAYOUTS[name](label) | {"who": who, "case": "c1"} for who, label in answers.items()]
    if name == "span-rows":
        content = table([records[0], *(record.values() for record in records)])
    else:
        content = lines([[TEXT, x] if name == "spacy-pairs" else x for x in records])
    fields = "annotator=who,document=case"
    assert read(content, fields=fields, annotator="ida")[0] == ADA
    assert read.docs[0].user_data[DOCUMENT] == "corpus, c1"
    with pytest.raises(ValueError, match="has no annotator 'eve'"):
        read(content, fields=fields, annotator="eve")
    if "tokens" in records[0]:
        with pytest.raises(ValueError, match=r"line 2: both 'ida' and 'tom'.* --annotator"):
            read(content, fields=fields)
    else:
        assert read(content, fields=fields)[0] == [[("Ada", "LOC")]]


def test_a_role_that_cannot_be_honoured_stops(read):
    with pytest.raises(ValueError, match="span-rows, which has no use for tokens"):
        read(table([["text", *SPAN, "w"], [TEXT, *SPAN.values(), "x"]]), fields="tokens=w")
    record = {"text": TEXT, "entities": [SPAN | {"user": "ida"}], "who": "tom"}
    with pytest.raises(ValueError, match="its spans are by 'ida', and who is 'tom'"):
        read(lines([record]), fields="annotator=who")


def test_the_corpus_reader_has_the_setting(tmp_path):
    (path := tmp_path / "a.jsonl").write_text(lines([OWN]))
    (example,) = make_corpus_v1(path, fields=NAMES)(spacy.blank("en"))
    assert [span.text for span in example.reference.spans["sc"]] == ["Ada"]


def test_train_keeps_the_flag_in_its_config_and_for_resume(tmp_path, encoder):
    records = [OWN | {"body": f"{TEXT} rowed {n} miles."} for n in range(8)]
    (path := tmp_path / "a.jsonl").write_text(lines(records))
    command = ["promptner", "train", path, "none", tmp_path / "out"]
    cli(*command, "--encoder", encoder, "--epochs", 1, "--fields", NAMES)
    config = spacy.util.load_config(tmp_path / "out/config.cfg")
    assert config["corpora"]["train"]["fields"] == NAMES
    assert "for 2 epochs" in cli(*command, "--resume", "--epochs", 2)
    assert "was started with" in cli(*command, "--resume", "--fields", "text=body", fails=True)
