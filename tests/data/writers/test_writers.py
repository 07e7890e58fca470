"""What is written for a tool reads back the same."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc
from writers import NLP, read_docs

from spacy_promptner.core.entities import Entity
from spacy_promptner.data.log import Log
from spacy_promptner.data.writers import TOOLS, find_tool
from spacy_promptner.data.writers.tasks import Task

WORDS = ["Ada", "left", ".", "\U0001f642", "a_b", "[1]", "\\n", "<b>", "|", "é", "->", "=1", ";"]
GAPS = ["", "", "", "", "\n", "\r\n", "\r\n\r\n", "\t", "  "]


@st.composite
def tasks(draw, number):
    words = [f"Text{number}"]
    for word in draw(st.lists(st.sampled_from(WORDS), max_size=8)):
        words += filter(None, [draw(st.sampled_from(GAPS)), word])
    spaces = [not word.isspace() and draw(st.booleans()) for word in words]
    filled = st.sampled_from([i for i, word in enumerate(words) if not word.isspace()])
    triples = st.tuples(filled, filled, st.sampled_from(["PER", "cell_type", "a-b"]))
    spans = {Entity(min(a, b), max(a, b) + 1, x) for a, b, x in draw(st.lists(triples, max_size=4))}
    doc = Doc(NLP.vocab, words, spaces)
    scored = [(entity, None) for entity in sorted({*spans, Entity(0, 1, "PER")})]
    return Task.from_doc(doc, scored, is_gold=True, details={})


def letters(texts):
    """Give each span by the letters that precede it in the corpus, and by its own."""
    found, before = [], ""
    for text, spans in texts:
        found += [
            ("".join((before + text[:a]).split()), "".join(text[a:b].split()), x)
            for a, b, x, *_ in spans
        ]
        before += text
    return sorted(found)


@pytest.mark.parametrize("tool", TOOLS, ids=lambda tool: tool.name)
@settings(max_examples=50)
@given(written=st.tuples(tasks(1), tasks(2)))
def test_texts_and_spans_survive_a_round_trip(tool, written):
    with TemporaryDirectory() as folder:
        tool.save(lambda: written, Path(folder, "out"), log := Log())
        docs, read = read_docs(Path(folder, "out"))
    assert (read.format, log.lost) == (tool.name, {})
    spans = [[(x.start_char, x.end_char, x.label_) for x in doc.spans["sc"]] for doc in docs]
    texts = [doc.text for doc in docs]
    assert letters(zip(texts, spans, strict=True)) == letters(task[:2] for task in written)
    if tool.name == "columns":
        words = [task.text[a:b] for task in written for a, b in task.words()]
        assert [token.text for doc in docs for token in doc] == words
    elif tool.name == "brat":
        assert texts == [task.text.replace("\r\n", "\n") for task in written]
    else:
        assert texts == [task.text for task in written]


def test_a_word_that_looks_like_a_documents_start_keeps_its_row(tmp_path):
    doc = Doc(NLP.vocab, ["Ada", "typed", "-DOCSTART-", "twice"])
    task = Task.from_doc(doc, [(Entity(0, 1, "PER"), None)], is_gold=True, details={})
    find_tool("columns").save(lambda: [task], tmp_path / "out", log := Log())
    (read,), _ = read_docs(tmp_path / "out")
    assert [token.text for token in read] == ["Ada", "typed", "_DOCSTART-", "twice"]
    assert "words that got _ for a hyphen" in "".join(log.lines())
