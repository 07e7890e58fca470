import bz2
import gzip
from xml.sax.saxutils import escape

import pytest
import spacy
import srsly
from hypothesis import given
from hypothesis import strategies as st
from support import cli

from spacy_promptner.data.log import Log
from spacy_promptner.data.wiki.dump import Article
from spacy_promptner.data.wiki.sentences import linked_sentences

NLP = spacy.blank("en")


def page(*revisions, title="Harbour", extra="<ns>0</ns>"):
    texts = "".join(f"<revision><text>{escape(text)}</text></revision>" for text in revisions)
    return f"<page><title>{title}</title>{extra}{texts}</page>"


def dump(*pages):
    names = '<siteinfo><namespaces><namespace key="6">Datei</namespace></namespaces></siteinfo>'
    opening = '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">'
    return f"{opening}{names}{''.join(pages)}</mediawiki>".encode()


def bracketed(record):
    text = record["text"]
    for span in reversed(record["spans"]):
        start, end = span["start"], span["end"]
        text = f"{text[:start]}<{text[start:end]}>{text[end:]}"
    return text


def sentences(wikitext):
    return linked_sentences(Article("Harbour", wikitext, frozenset({"file"})), NLP, Log())


@pytest.mark.parametrize(
    ("wikitext", "expected"),
    [
        ("[[Oslo]] has a [[Port (sea)|port]]. It is cold.", ["<Oslo> has a <port>."]),
        ("Two [[ferry boat]]s left.", ["Two <ferry boats> left."]),
        ("'''Ada''' read ''[[Emma]]''.", ["Ada read <Emma>."]),
        ("It is in [[Peru]].<ref>[[Atlas]], 1990.</ref>{{cn}} So is [[Lima]].", None),
        ("{{Infobox|a=[[Cairo]]}}\n== [[Head]] ==\nSee [[Lima]]<!-- [[x]] -->.", ["See <Lima>."]),
        ("[[File:a.png|thumb|A [[quay]].]]\nSee [[Lima]].\n[[de:Hafen]]", ["See <Lima>."]),
        ("* [[Quito]]\n{|\n| [[Hanoi]] is here.\n|}\nSee [[Lima]].", ["See <Lima>."]),
        ("[[Lima]] is {{convert|5|km}} away. See [[Oslo]].", ["See <Oslo>."]),
        ("{{lang|no|Oslo}} is in [[Norway]]. See [[Lima]].", ["See <Lima>."]),
        ("See [[Lima]]. {{As of|2010}}, it is in [[Peru]].", ["See <Lima>."]),
        ("See [[Lima]]. <math>x</math> [[divisor|divides]] it.", ["See <Lima>."]),
        ("[[Fish &amp; Chips]]&nbsp;is [http://a.example good].", ["<Fish & Chips> is good."]),
        ("She saw [[Help! Help!]] twice.", ["She saw <Help! Help!> twice."]),
        ("\U0001f6a2 reached [[Alien: Earth]].", ["\U0001f6a2 reached <Alien: Earth>."]),
        ("A [[link that [[never]] closes.", []),
    ],
)
def test_markup_becomes_the_text_that_a_reader_sees(wikitext, expected):
    expected = ["It is in <Peru>.", "So is <Lima>."] if expected is None else expected
    assert [bracketed(record) for record in sentences(wikitext)] == expected


PARTS = [
    "[[",
    "]]",
    "[[Oslo]]",
    "|",
    "{{",
    "}}",
    "''",
    " ",
    "\n",
    ". ",
    "Ada",
    "s",
    "<ref>",
    "&#2;",
]


@given(st.lists(st.sampled_from(PARTS), max_size=25).map("".join))
def test_any_markup_gives_spans_on_words(wikitext):
    for record in sentences(wikitext):
        assert record["text"].isprintable()
        for span in record["spans"]:
            anchor = record["text"][span["start"] : span["end"]]
            assert len(anchor.strip()) == span["end"] - span["start"] > 0


@pytest.mark.parametrize(
    ("suffix", "pack"), [("xml", bytes), ("bz2", bz2.compress), ("gz", gzip.compress)]
)
def test_articles_are_written_for_training_and_the_rest_is_counted(tmp_path, suffix, pack):
    pages = [
        page("Once [[Quito]].", "[[Datei:a.png|A view]]\nNow [[Lima]]. No link."),
        page("#REDIRECT [[Harbour]]", title="Harbor", extra='<ns>0</ns><redirect title="H"/>'),
        page("Ask [[Ada]].", title="Talk:Harbour", extra="<ns>1</ns>"),
    ]
    (tmp_path / f"dump.{suffix}").write_bytes(pack(dump(*pages)))
    output = cli("promptner", "wiki", tmp_path / f"dump.{suffix}", tmp_path / "links.jsonl")
    assert [bracketed(r) for r in srsly.read_jsonl(tmp_path / "links.jsonl")] == ["Now <Lima>."]
    assert "no article (2)" in output
    assert "without a link (1)" in output
    converted = cli("promptner", "convert", tmp_path / "links.jsonl", tmp_path / "links.spacy")
    assert "Labels (1): UNTYPED 1" in converted


@pytest.mark.parametrize(
    ("suffix", "pack"), [("xml", bytes), ("bz2", bz2.compress), ("gz", gzip.compress)]
)
def test_a_truncated_dump_is_named_and_the_old_output_stays(tmp_path, suffix, pack):
    paths = tmp_path / f"dump.{suffix}", tmp_path / "links.jsonl"
    paths[0].write_bytes(pack(dump(*[page("See [[Lima]].")] * 3))[:-30])
    paths[1].write_text("earlier")
    output = cli("promptner", "wiki", *paths, "--overwrite", fails=True)
    assert f"{paths[0]} is cut short" in output
    assert sorted(tmp_path.iterdir()) == list(paths)
    assert paths[1].read_text() == "earlier"
    if suffix == "xml":
        assert "--limit 2" in output
        assert "Sentences: 2." in cli("promptner", "wiki", *paths, "--limit", 2, "--overwrite")


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"<html></html>", "out.jsonl", "no MediaWiki export"),
        (b"", "out.jsonl", "not XML"),
        (dump(page("No link.")), "out.jsonl", "no sentence with a link"),
        (dump(page("See [[Lima]].")), "out.spacy", "ends in .jsonl"),
    ],
)
def test_other_input_is_refused(tmp_path, content, name, message):
    (tmp_path / "dump.xml").write_bytes(content)
    assert message in cli("promptner", "wiki", tmp_path / "dump.xml", tmp_path / name, fails=True)
    assert not (tmp_path / name).exists()


def test_a_real_dump_gives_clean_sentences(real_data, tmp_path):
    (path,) = real_data.glob("wikipedia/*shortened.bz2")
    cli("promptner", "wiki", path, tmp_path / "links.jsonl", "--limit", 300)
    records = list(srsly.read_jsonl(tmp_path / "links.jsonl"))
    assert len(records) == 300
    assert not any(mark in r["text"] for r in records for mark in ("[[", "{{", "<ref", "''", "|"))
