import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_promptner.data.formats.columns import read_columns
from spacy_promptner.data.formats.genia_xml import read_genia_xml
from spacy_promptner.data.formats.token_json import read_spert, read_w2ner

CLEAN = "The\tB-PER\tO\nlord\tI-PER\tO\nof\tI-PER\tO\nYork\tI-PER\tB-GPE\n\n#1\tO\tO\n"
RECORDS = [(["The", "lord", "of", "York"], [(0, 4, "PER"), (3, 4, "GPE")]), (["#1"], [])]


@st.composite
def records(draw):
    word = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=4)
    words = draw(st.lists(word, min_size=1, max_size=8))
    entities = []
    for start in draw(st.lists(st.integers(0, len(words) - 1), max_size=4)):
        end = draw(st.integers(start + 1, len(words)))
        entities.append((start, end, draw(st.sampled_from(["PER", "cell-type"]))))
    return words, sorted(entities)


def as_columns(records):
    lines = []
    for words, entities in records:
        for i, word in enumerate(words):
            tags = [f"{'BI'[i > s]}-{label}" if s <= i < e else "O" for s, e, label in entities]
            lines.append("\t".join([word, *tags, "O"]))
        lines.append("")
    return "\n".join(lines)


def as_spert(records):
    keys = ("start", "end", "type")
    return json.dumps(
        [
            {"tokens": w, "entities": [dict(zip(keys, e, strict=True)) for e in es]}
            for w, es in records
        ]
    )


def as_w2ner(records):
    return json.dumps(
        [
            {"sentence": w, "ner": [{"index": [*range(s, e)], "type": t} for s, e, t in entities]}
            for w, entities in records
        ]
    )


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("formats") / "corpus"

    def read(reader, text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return [(words, sorted(entities)) for words, entities in reader(path)]

    return read


@pytest.mark.parametrize(
    ("write", "reader"),
    [(as_columns, read_columns), (as_spert, read_spert), (as_w2ner, read_w2ner)],
)
@given(records=st.lists(records(), max_size=3))
def test_records_survive_a_round_trip(read, write, reader, records):
    assert read(reader, write(records)) == records


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace("\t", "  "),
        CLEAN.replace("\n", "\t\n"),
        "\n\n" + CLEAN.replace("\n\n", "\n\t\t\n \n").rstrip(),
        CLEAN.replace("B-", "b-").replace("I-", "i-").replace("\tO", "\to"),
        CLEAN.replace("B-", "I-"),
    ],
)
def test_columns_read_alike_however_they_were_saved(read, text):
    assert read(read_columns, text) == RECORDS


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (read_columns, "My corpus\n" + CLEAN, "line 1: 'corpus' is not a tag"),
        (read_columns, CLEAN.replace("\t", ";"), "line 1: expected a token and its tags"),
        (read_spert, "[{", "is not JSON"),
        (read_spert, '[{"tokens": ["a"]}]', "record 1: it has no 'entities'"),
        (read_spert, as_spert([(["a"], [(0, 2, "X")])]), "record 1: 0 to 2 is not a span"),
        (read_w2ner, '[{"sentence": ["a"], "ner": [{"index": [0, 2]}]}]', "record 1: .* a gap"),
        (read_genia_xml, "<set><sentence>", "not well-formed XML.*line 1"),
    ],
)
def test_bad_input_names_its_place(read, reader, text, message):
    with pytest.raises(ValueError, match=message):
        read(reader, text)


def test_another_encoding_is_named(read):
    with pytest.raises(ValueError, match="Save it again as UTF-8"):
        read(read_columns, CLEAN, "utf-16")


def test_genia_terms_nest_and_split_words(read):
    xml = '<set><sentence>An <cons sem="A"><cons sem="B">XY-1</cons>-like <cons>gene</cons></cons>.</sentence></set>'  # noqa: E501
    assert read(read_genia_xml, xml) == [
        (["An", "XY-1", "-like", "gene", "."], [(1, 2, "B"), (1, 4, "A")])
    ]


def test_conll_has_columns_to_skip_and_lines_that_open_documents(tmp_path):
    path = tmp_path / "eng.train"
    path.write_text("-DOCSTART- -X- O O\n\nAda NNP I-NP I-PER\nBo NNP I-NP B-PER\n-DOCSTART-\n")
    assert list(read_columns(path, skip=2)) == [(["Ada", "Bo"], [(0, 1, "PER"), (1, 2, "PER")])]
