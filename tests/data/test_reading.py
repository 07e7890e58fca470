"""Files, folders, DocBins and limits."""

import gzip
from itertools import groupby

import pytest
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin
from writers import NLP, RECORDS, columns, doccano, lines, spert

from spacy_promptner import Source


def doc_bin(**spans):
    doc = Doc(NLP.vocab, ["Ada", "saw", "Rome"], tags=["N", "V", "N"], ents=["B-PER", "O", "O"])
    for key, label in spans.items():
        doc.spans[key] = [doc.char_span(8, 12, label)] if label else []
    return DocBin(docs=[doc]).to_bytes()


def test_a_docbins_gold_is_its_group_or_else_its_ents(read):
    assert read(doc_bin(sc="LOC")) == ([[("Rome", "LOC")]], "")
    assert "entities in doc.ents, but no gold" in read(doc_bin(sc=None))[1]
    mentions, log = read(gzip.compress(doc_bin(other="LOC")), "a.spacy.gz")
    assert mentions == [[("Ada", "PER")]]
    assert "from doc.ents, and not from ['other']" in log
    assert [token.tag_ for token in read.docs[0]] == ["N", "V", "N"]


def test_a_folder_of_two_formats_needs_the_flag(read):
    files = {"a.tsv": columns(RECORDS), "b.json": spert(RECORDS[:1])}
    with pytest.raises(ValueError, match=r"a.tsv is columns, and .*b.json is spert.*--format"):
        read(files)
    assert len(read(files, format="spert")[0]) == 1


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.json", "a.json: the file is empty"),
        ("Dear Ada,\nit rains.\n", "a.txt", "no known format starts with 'Dear Ada,'.*--format"),
        ('{"Text": "a"}', "a", r"line 1: no known format has the keys \['Text'\]"),
        (columns(RECORDS).encode("utf-16")[:-1], "a", "this is not UTF-8"),
        ({"a.tsv": columns(RECORDS).encode("latin-1")}, "a", "line 6: this is not UTF-8"),
        (gzip.compress(doccano(RECORDS).encode())[:-20], "a.gz", "a.gz: it cannot be unpacked"),
        (doc_bin()[:-9], "a.spacy", "a.spacy: it is not a DocBin, or is cut short"),
        ({"notes.md": "Nothing yet."}, "a", "has no file in a known format"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(read, content, name, message):
    with pytest.raises(ValueError, match=message):
        read(content, name)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: lines([{"text": "a " * 2_500_001, "label": []}]), "line 1: .* limit is 5,000,000"),
        (lambda: spert([(["a"] * 101, [(i, 101, "X") for i in range(101)])]), "over 100 entities"),
        (lambda: lines([{"text": "!" * 20_000, "label": []}]), "line 1: .* 1,000 symbols in a row"),
        (lambda: lines([{"text": "'s" * 10_000, "label": []}]), "line 1: .* 1,000 symbols"),
        (lambda: '{"text": ' + "[" * 100_000, "line 1: the JSON nests"),
        (lambda: "<sentence>" + "<cons>" * 100_000, "line 1: elements nest over 200 deep"),
    ],
)
def test_input_past_a_limit_is_refused(read, make, message):
    with pytest.raises(ValueError, match=message):
        read(make())


def test_nesting_up_to_the_limit_is_kept(read):
    assert len(read(spert([(["a"] * 100, [(i, 100, "X") for i in range(100)])]))[0][0]) == 100


def test_a_small_file_may_not_unpack_to_a_huge_one(read):
    with pytest.raises(ValueError, match="over 200 times its size, which is the limit"):
        read(gzip.compress(b"Ada B-PER" + b"\n" * 10_000_000), "a.conll.gz")


@given(st.lists(st.sampled_from(["\n", "\n", " ", "\t", "a", "b c"])).map("".join))
def test_a_run_of_empty_rows_is_one_line_and_the_others_keep_their_numbers(text):
    source = Source(None)
    source.text = text
    numbered = [(f"line {i}", line) for i, line in enumerate(text.split("\n"), 1)]

    def blocks(lines):
        groups = groupby(lines, key=lambda line: bool(line[1].strip()))
        return [list(group) if is_filled else None for is_filled, group in groups]

    assert blocks(source.lines()) == blocks(numbered)
    assert len(source.lines()) <= 2 * sum(bool(line.strip()) for _, line in numbered) + 3


@pytest.mark.parametrize("backup", ["a.tsv~", "a.tsv.bak", "A.TSV.ORIG", "#a.tsv#", "a.tsv.~1~"])
def test_an_editors_backup_is_not_data(read, backup):
    mentions, log = read({"a.tsv": "Ada\tB-PER\n", backup: "Ada\tB-LOC\n"})
    assert mentions == [[("Ada", "PER")]]
    assert log == f"Not kept: editors' backups, which are not data (1). See corpus/{backup}"


def test_a_file_is_measured_after_unpacking(read, monkeypatch):
    monkeypatch.setattr("spacy_promptner.data.io.archives.MAX_BYTES", 10_000)
    with pytest.raises(ValueError, match="over the limit of 1 GiB"):
        read(gzip.compress(b"a\tO\n" * 10_000), "a.gz")


@pytest.mark.parametrize(
    "text",
    ["US$" * 7000, ("!" * 999 + "a") * 20, " ".join("!" * n for n in range(800, 1000))],
    ids=range(3),
)
def test_any_text_that_would_hold_the_tokenizer_up_is_refused(read, text):
    with pytest.raises(ValueError, match=r"line 1: .*symbols"):
        read(lines([{"text": f"Ada {text}", "label": [[0, 3, "PER"]]}]))
