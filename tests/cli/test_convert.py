"""`spacy promptner convert`."""

from pathlib import Path

import catalogue
import pytest
from spacy.tokens import DocBin
from spacy.vocab import Vocab
from support import ROOT, cli, found
from writers import RECORDS, as_records, columns, doccano, lines, save

pytestmark = pytest.mark.usefixtures("all_special_cases")


def load(path):
    return list(DocBin().from_disk(path).get_docs(Vocab()))


def test_it_writes_a_docbin_and_says_what_is_in_it(tmp_path):
    source = save(tmp_path, columns(RECORDS) + "\nAda\tB-PER\tB-PER\nleft\tO\tO\n")
    output = cli("promptner", "convert", source, tmp_path / "new/a.spacy")
    assert as_records(load(tmp_path / "new/a.spacy")) == [
        *RECORDS,
        (["Ada", "left"], [(0, 1, "PER")]),
    ]
    assert "Format: columns. Files: 1. Texts: 4. Words: 20. Entities: 5." in output
    assert f"Not kept: repeats of a span with the same label (1). See {source}, line 22" in output


def test_the_language_and_the_key_are_used(tmp_path):
    source = save(tmp_path, lines([{"text": "Voir l'Italie", "label": [[7, 13, "LOC"]]}]))
    output = cli("promptner", "convert", source, tmp_path / "a.spacy", "--lang=ca", "--spans-key=x")
    (doc,) = load(tmp_path / "a.spacy")
    assert found(doc, "x") == [("Italie", "LOC")]
    assert "cut a token" not in output
    assert "cut a token" in cli("promptner", "convert", source, tmp_path / "b.spacy")
    again = cli("promptner", "convert", tmp_path / "a.spacy", tmp_path / "c.spacy", fails=True)
    assert "has some under ['x']" in again


def test_a_folder_can_be_converted_twice_into_itself(tmp_path):
    save(tmp_path, doccano(RECORDS))
    for _ in range(2):
        assert "Texts: 3." in cli("promptner", "convert", tmp_path, tmp_path / "all.spacy")


def test_an_output_that_is_a_link_is_written_through(tmp_path):
    (tmp_path / "link.spacy").symlink_to(save(tmp_path, "earlier", "real.spacy"))
    paths = save(tmp_path, doccano(RECORDS)), tmp_path / "link.spacy"
    cli("promptner", "convert", *paths, "--overwrite")
    assert len(load(tmp_path / "real.spacy")) == 3


def test_a_users_format_is_recognised_like_ours(tmp_path, monkeypatch):
    monkeypatch.setattr(catalogue, "REGISTRY", dict(catalogue.REGISTRY))
    source = save(tmp_path, "[PER The mayor of [LOC Oslo]] left.\n", "a.txt")
    code = ROOT / "project/scripts/brackets.py"
    assert "brackets" in cli("promptner", "convert", source, tmp_path / "a.spacy", "--code", code)
    assert found(*load(tmp_path / "a.spacy")) == [("The mayor of Oslo", "PER"), ("Oslo", "LOC")]


def test_control_characters_do_not_reach_the_terminal(tmp_path):
    source = save(tmp_path, doccano([(["Ada"], [(0, 1, "\x1b]0;x\x07")])]))
    assert "\\x1b]0;x\\x07 1" in cli("promptner", "convert", source, tmp_path / "a.spacy")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bad", "old.spacy"], "bad, line 4: it has no 'text'"),
        (["absent", "old.spacy"], "absent does not exist"),
        (["old.spacy", "old.spacy"], "would be overwritten"),
        (["good", "out"], "Name a file that ends in .spacy"),
        (["good", "good/a.spacy"], "Cannot write good/a.spacy"),
        (["good", "old.spacy", "--format", "bio"], "no format 'bio'. Choose from"),
        (["good", "old.spacy", "--format", "columns"], "good, line 1: "),
        (["good", "old.spacy", "--lang", "nope"], "nope"),
        (["good", "old.spacy", "--code", "absent.py"], "no such Python file"),
    ],
)
def test_bad_input_stops_with_its_cause_and_writes_nothing(
    tmp_path, monkeypatch, arguments, message
):
    files = {"good": doccano(RECORDS), "bad": doccano(RECORDS) + "{}", "old.spacy": "earlier"}
    monkeypatch.chdir(save(tmp_path, files))
    assert message in cli("promptner", "convert", *arguments, "--overwrite", fails=True)
    assert {path.name: path.read_text(encoding="utf-8") for path in Path().iterdir()} == files
