import json

import pytest
import spacy
from support import found, toy_docs

from spacy_promptner.data.corpus import read_for, retokenized
from spacy_promptner.data.documents import join_documents
from spacy_promptner.data.gold.places import locator
from spacy_promptner.data.gold.splitting import split_doc
from spacy_promptner.data.log import Log
from spacy_promptner.data.records import DOCUMENT
from spacy_promptner.preprocess.fingerprints import sentence_keys
from spacy_promptner.preprocess.words import read_words, word_offsets

NLP = spacy.blank("en")
MARKER, FIRST, SECOND = (
    "-DOCSTART- O\n\n",
    "Ada B-PER\nleft O\n. O\n\n",
    "Ivo B-PER\ncame O\n. O\n\n",
)


def read(path):
    return read_for(NLP, path, Log())


def write_records(path, *pairs):
    rows = ({"text": text, "doc_id": name, "label": [[0, 3, "PER"]]} for text, name in pairs)
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def test_only_neighbours_that_were_annotated_alike_are_joined():
    docs = toy_docs(8)
    for doc, name in zip(docs, ["a", "a", "a", None, None, "b", "b", "a"], strict=True):
        doc.user_data |= {DOCUMENT: name} if name else {}
    del docs[6].spans["sc"]
    whole, *rest = join_documents(docs)
    assert rest == docs[3:]
    assert whole.text == " ".join(doc.text for doc in docs[:3])
    assert found(whole) == [span for doc in docs[:3] for span in found(doc)]
    assert sentence_keys([whole]) == sentence_keys(docs[:3])


@pytest.mark.parametrize(
    "text", [FIRST + SECOND, MARKER + FIRST + SECOND, MARKER + FIRST + SECOND + MARKER + "Oh O"]
)
def test_a_column_file_is_joined_only_if_it_marks_several_documents(tmp_path, text):
    (tmp_path / "a.conll").write_text(text)
    (tmp_path / "b.conll").write_text(
        text.replace("left", "sang").replace("came", "sat").replace("Oh", "Ah")
    )
    texts = [doc.text.strip() for doc in join_documents(read(tmp_path))]
    assert texts[0] == ("Ada left . Ivo came ." if "Oh" in text else "Ada left .")
    assert len(texts) == 4


def test_a_named_document_is_joined_but_not_a_sample_of_it_nor_records_without_a_name(tmp_path):
    texts = ["Ada left.", "Ivo came.", "Pia sang."]
    docs = read(write_records(tmp_path / "a.jsonl", *((text, 7) for text in texts)))
    assert [doc.text for doc in join_documents(docs)] == [" ".join(texts)]
    assert [doc.text for doc in join_documents(docs[::2])] == texts[::2]
    for blank in None, "":
        docs = read(
            write_records(tmp_path / "b.jsonl", *zip(texts, [blank, blank, 1], strict=True))
        )
        assert [doc.text for doc in join_documents(docs)] == texts


@pytest.mark.parametrize("suffix", ["jsonl", "conll"])
def test_records_without_a_full_stop_stay_lines_of_their_own(tmp_path, suffix):
    turns = [f"Ada will send parcel {i} on the first boat and then write to the" for i in range(6)]
    path = write_records(tmp_path / f"chat.{suffix}", *((turn, 1) for turn in turns))
    if suffix == "conll":
        rows = (turn.replace(" ", " O\n").replace("Ada O", "Ada B-PER") + " O" for turn in turns)
        path.write_text(MARKER + "\n\n".join(rows) + f"\n\n{MARKER}{FIRST}")
    whole, *_ = join_documents(read(path))
    for parts in [whole], split_doc(whole, 30):
        words = read_words(*(retokenized(NLP, part).predicted for part in parts))
        assert words.starts.tolist() == list(range(0, 6 * 14, 14))


def test_each_word_of_a_joined_document_keeps_its_place_in_the_file(tmp_path):
    (columns := tmp_path / "a.conll").write_text(MARKER + FIRST + SECOND + MARKER + "Oh O")
    records = write_records(
        tmp_path / "a.jsonl", ("Ada left", 1), ("Ivo came\nback.", 1), ("Pia sat.", 1)
    )
    for docs in map(read, (columns, records)):
        joined = list(join_documents(docs))
        alone, together = (
            [locator(doc)(i) for doc in own for i in word_offsets(doc)[:-1]]
            for own in (docs, joined)
        )
        assert len(joined) < len(docs)
        assert together == alone
