"""What holds for every format."""

import gzip
import re
import shutil
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from writers import RECORDS, WRITERS, as_records, read_docs, save

from spacy_promptner.core.decoding import filter_overlap
from spacy_promptner.core.entities import Entity
from spacy_promptner.data.formats import known_formats

WORDS = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=4)
AWKWARD = st.sampled_from(
    ["#", "O", "B-52", "5:30", "1,000", '"', ",", ";", "|", "<b>", "\U0001f642"]
)


@st.composite
def records(draw):
    words = draw(st.lists(WORDS | AWKWARD, min_size=1, max_size=8))
    entities = set()
    for start in draw(st.lists(st.integers(0, len(words) - 1), max_size=4)):
        end = draw(st.integers(start + 1, len(words)))
        entities.add((start, end, draw(st.sampled_from(["PER", "cell-type", "to.city_name"]))))
    return words, sorted(entities)


def fitting(name, records):
    overlap = WRITERS[name][2]
    kept = ((w, filter_overlap([Entity(*e) for e in own], overlap)) for w, own in records)
    return [(words, [entity[:3] for entity in entities]) for words, entities in kept]


def test_every_format_has_a_writer():
    tested_apart = {"docbin", "webanno", "io-columns"}
    assert {format for format, _, _ in WRITERS.values()} | tested_apart == set(known_formats())


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=40)
@given(more=st.lists(records(), max_size=3, unique_by=lambda record: tuple(record[0])))
def test_records_survive_a_round_trip_with_no_flags(name, more):
    format, write, _ = WRITERS[name]
    written = fitting(name, RECORDS + more)
    with TemporaryDirectory() as folder:
        docs, log = read_docs(save(Path(folder), write(written)))
    assert as_records(docs) == written
    assert log.format == format
    assert not log.lost


XML = ("genia-xml", "bioc")
CHANGES = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "bom": lambda text: "\ufeff" + text,
    "spaces": lambda text: text.replace("\t", " "),
    "lower-case": lambda text: re.sub(r"\b[BIESLU]-", lambda tag: tag[0].lower(), text),
    "empty rows": lambda text: "\n\n" + text.replace("\n\n", "\n\t\n \n\n") + "\n \n",
    "trailing blanks": lambda text: text.replace("\n", " \t\n"),
    "no last newline": lambda text: text.rstrip("\n"),
    "title": lambda text: "My corpus, second version\n" + text,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_reads_alike_however_it_was_saved(name, tmp_path):
    format, write, _ = WRITERS[name]
    written = fitting(name, RECORDS)
    clean = write(written)
    for what, change in CHANGES.items():
        if format == "brat":
            saved = {file: change(text) if "ann" in file else text for file, text in clean.items()}
        else:
            saved = change(clean)
        if format in XML and what == "utf-16":
            continue
        path = save(tmp_path, saved, what)
        if format in XML and what in ("title", "empty rows"):
            with pytest.raises(ValueError, match=r"line \d: this is not well-formed XML"):
                read_docs(path)
        elif what == "title" and format != "brat" and clean[0] in "[{":
            with pytest.raises(ValueError, match=r"line 1: this is not JSON.*if it is a title"):
                read_docs(path)
        else:
            docs, log = read_docs(path)
            assert as_records(docs) == written, what
            assert ("My corpus" in str(log.lines())) == (what == "title")


@pytest.mark.parametrize("name", WRITERS)
def test_a_gzipped_file_a_folder_and_a_zip_read_like_a_file(name, tmp_path):
    format, write, _ = WRITERS[name]
    written = fitting(name, RECORDS)
    files = write(written) if format == "brat" else {"part": write(written)}
    others = [([*words, "too"], entities) for words, entities in written]
    more = write(others) if format == "brat" else {"part": write(others)}
    packed = {f"{file}.gz": gzip.compress(text.encode()) for file, text in more.items()}
    folder = save(tmp_path, {"a": files, "b": packed, "README.md": "Read me first.", ".x": "-"})
    archive = Path(shutil.make_archive(folder, "zip", folder))
    for path, flag in product((folder, archive), (None, format.upper())):
        docs, log = read_docs(path, flag)
        assert as_records(docs) == written + others
        assert [tally.places for tally in log.lost.values()] == [[str(path / "README.md")]]
