"""Formats whose offsets count characters: brat, PubTator, and annotation tools' exports."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from writers import NLP, lines

from spacy_promptner import Record, Source
from spacy_promptner.data.corpus import to_doc, tokenize_with
from spacy_promptner.data.gold.alignment import align

TEXT = "Ada left\nfor Z\u00fcrich \U0001f642 with\nBo Lund."
MENTIONS = [("Ada", "PER"), ("Z\u00fcrich", "LOC"), ("Bo Lund", "PER")]


def ann(text, count=len):
    starts = [count(text[: text.index(mention)]) for mention, _ in MENTIONS]
    return "".join(
        f"T{i}\t{label} {start} {start + count(mention)}\t{mention}\n"
        for i, (start, (mention, label)) in enumerate(zip(starts, MENTIONS, strict=True))
    )


@given(st.text("ab. \n\t\u00a0", min_size=1, max_size=30), st.data())
def test_any_span_of_any_text_is_kept_exactly(text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, len(text)))
    source = Source(None)
    record = Record(place="", text=text, entities=[(start, end, "X")])
    doc = to_doc(align(record, source, tokenize_with(NLP)), NLP.vocab)
    mention = text[start:end].strip()
    expected = [(text.index(mention, start), mention)] if mention else []
    assert doc.text == text
    assert [(span.start_char, span.text) for span in doc.spans["sc"]] == expected
    assert bool(source.log.lost) != bool(mention)


@pytest.mark.parametrize(
    ("saved", "annotations"),
    [
        (TEXT.replace("\n", "\r\n"), ann(TEXT)),
        (TEXT.replace("\n", "\r\n"), ann(TEXT.replace("\n", "\r\n"))),
        ("\ufeff" + TEXT, ann(TEXT)),
        ("\ufeff" + TEXT, ann("\ufeff" + TEXT)),
        ("\ufeff" + TEXT.replace("\n", "\r\n"), ann("\ufeff" + TEXT.replace("\n", "\r\n"))),
        (TEXT.replace("\n", "  \n"), ann(TEXT)),
        (TEXT, ann(TEXT, lambda text: len(text.encode("utf-16-le")) // 2)),
        (TEXT, ann(TEXT, lambda text: len(text.encode()))),
    ],
)
def test_the_repeated_text_shows_how_offsets_were_counted(read, saved, annotations):
    assert read({"a.txt": saved, "a.ann": annotations})[0] == [MENTIONS]


def test_javascripts_offsets_are_told_by_word_boundaries(read):
    text = "\U0001f642\U0001f642 Ada left early"
    records = [{"text": f"{text} {i}", "label": [[i, i + 3, "PER"]]} for i in (3, 5)]
    mentions, log = read(lines(records))
    assert mentions == [[("Ada", "PER")]] * 2
    assert "an emoji as two characters, which were adjusted (1). See corpus, line 2" in log


def test_brat_counts_what_it_cannot_keep(read):
    extra = (
        "T4\tPER 0 3;27 29\tAda Bo\nT5\tACT 4 8;9 12\tleft for\nT6\tPER 0 3\tEve\n"
        "T7\tPER 0 3\tAda\nT8\tLOC 13 16\tZ\u00fcr\nR1\tKnows Arg1:T0 Arg2:T6\n"
    )
    mentions, log = read({"a.txt": TEXT, "a.ann": ann(TEXT) + extra, "b.txt": "Not begun."})
    more = [("Ada ~ Bo", "PER"), ("left\nfor", "ACT"), ("Z\u00fcr", "LOC")]
    assert sorted(mentions[0]) == sorted([*MENTIONS, *more])
    for line in (
        "the file repeats (1). See corpus/a.ann, line 6: 'Ada' for 'Eve'",
        "same label (1). See corpus/a.ann, line 7",
        "and stay as marked (1). See corpus/a.ann, line 8",
        "relations to a span that was not kept (1). See corpus/a.ann, line 9",
        "not in the brat format (1). See corpus/b.txt",
    ):
        assert line in log


def test_bionlp_standoff_and_an_empty_ann_are_read(read):
    first, rest = ann(TEXT).split("\n", 1)
    files = {"a.txt": TEXT, "a.a1": first, "a.a2": rest, "b.txt": "Rain.", "b.ann": ""}
    assert read(files) == ([MENTIONS, []], "")


def test_a_tokenised_brat_text_keeps_its_tokens_and_lines(read):
    read({"a.txt": "A well-known man , Mr. Lund , left .\n" * 3, "a.ann": ""})
    words = [[t.text for t in sentence if not t.is_space] for sentence in read.docs[0].sents]
    assert words == [["A", "well-known", "man", ",", "Mr.", "Lund", ",", "left", "."]] * 3


@pytest.mark.parametrize(("title", "start"), [("Flu.", 5), ("Flu. ", 5), ("Flu. ", 6)])
def test_pubtators_offsets_run_on_into_the_abstract(read, title, start):
    text = (
        f"7|t|{title}\n7|a|Zinc helps.\n7\t{start}\t{start + 4}\tZinc\tChemical\n7\tCID\tD1\tD2\n"
    )
    mentions, log = read(text)
    assert mentions == [[("Zinc", "Chemical")]]
    assert "relations between concepts, which name no mention (1). See corpus, line 4" in log


def test_prodigy_keeps_its_tokens_and_only_what_was_accepted(read):
    tokens = [{"text": "ex-mayor", "start": 0, "end": 8}, {"text": "Bo", "start": 9, "end": 11}]
    spans = [{"token_start": 0, "token_end": 1, "label": "PER"}]
    spans += [{"start": 9, "end": 11, "label": "LOC", "answer": "reject"}]
    task = {"text": "ex-mayor Bo", "tokens": tokens, "spans": spans}
    mentions, log = read(lines([task, {**task, "answer": "ignore"}, {"text": "No."}]))
    assert mentions == [[("ex-mayor Bo", "PER")], []]
    assert len(read.docs[0]) == 2
    assert "rejected or ignored (1). See corpus, line 2" in log
    assert "spans that were rejected (1). See corpus, line 1" in log


@pytest.mark.parametrize(
    "record",
    [
        {"text": "Ada left", "labels": [[0, 4, "PER"]]},
        {
            "text": "Ada left",
            "label": [[0, 3, "PER"]],
            "_input_hash": 5,
            "spans": [],
            "entities": [],
        },
        {"tokens": ["Ada", "left"], "ner_tags": ["B-PER", "O"], "entities": []},
        {"data": "Ada left", "label": [["0", 3.0, "PER "]]},
        {"text": "Ada left", "entities": [{"start_offset": 0, "end_offset": 3, "label": "PER"}]},
        {"text": "Ada left", "ner": [{"start": 0, "end": 3, "text": "Ada", "labels": ["PER"]}]},
    ],
)
def test_other_layouts_and_leftover_keys(read, record):
    assert read(json.dumps([record]))[0] == [[("Ada", "PER")]]


def test_spans_under_a_second_key_need_a_choice_and_are_then_counted(read):
    record = {
        "text": "Ada",
        "spans": [{"start": 0, "end": 3, "label": "A"}],
        "label": [[0, 3, "B"]],
    }
    with pytest.raises(ValueError, match=r"fits both prodigy and doccano.*--format"):
        read(lines([record]))
    _, log = read(lines([record]), format="prodigy")
    assert "'label', which is a key of another format (1)" in log


def test_json_min_merges_a_tasks_rows_and_finds_its_text_field(read):
    spans = [{"start": 0, "end": 3, "text": "Ada", "labels": ["PER"]}]
    task = {"body": "Ada left", "source": "a long name of a newspaper"}
    rows = [
        {**task, "id": 1, "annotation_id": 1, "ner": spans, "updated_at": "2025"},
        {**task, "id": 1, "annotation_id": 2, "updated_at": "2024"},
        {**task, "id": 2, "annotation_id": 3, "body": "It rained"},
        {**task, "id": 3},
    ]
    mentions, log = read(json.dumps(rows))
    assert mentions == [[("Ada", "PER")], []]
    assert read.docs[1].text == "It rained"
    assert "merged (1). See corpus, record 1" in log
    assert "never annotated (1). See corpus, record 4" in log


def test_label_studio_takes_one_annotation_of_each_finished_task(read):
    def annotation(*labels, **fields):
        span = {"value": {"start": 0, "end": 3, "text": "Ada", "labels": labels}, "to_name": "t"}
        return {"result": [span, {"value": {"choices": ["news"]}}], **fields}

    def data(i):
        return {"source": "a long name of a newspaper", "body": f"Ada left at {i}"}

    tasks = [
        [annotation("OLD", updated_at="2024"), annotation("PER", "NAME", updated_at="2025")],
        [annotation("TRUE", ground_truth=True), annotation("NEW", updated_at="2025")],
        [annotation("SKIPPED", was_cancelled=True)],
        [],
    ]
    mentions, log = read(lines({"data": data(i), "annotations": x} for i, x in enumerate(tasks)))
    assert mentions == [[("Ada", "PER"), ("Ada", "NAME")], [("Ada", "TRUE")]]
    assert "never annotated (2). See corpus, line 3; corpus, line 4" in log
    assert "settled by the latest answer (1)" in log
    assert "settled by the ground truth (1)" in log
    assert "not on spans (4)" in log


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"a.ann": ann(TEXT)}, r"a.ann: the .txt file of the same name is missing"),
        ({"a.txt": "A title\n" + TEXT, "a.ann": ann(TEXT)}, "3 of 3 spans.*perhaps by a title"),
        ({"a.txt": "Ada", "a.ann": ann(TEXT)}, "line 2: 13 to 19 is not a span.*3 characters"),
        ({"a.txt": TEXT, "a.ann": ann(TEXT) + "T9\tPER x\n"}, "line 4: .* is not an annotation"),
        ("1|t|Flu.\n2\t0\t3\tFlu\tDisease\n", "line 2: .* not a line of the article above"),
        ('{"text": "/data/a.txt", "x": [{"start": 0, "end": 3, "labels": ["X"]}]}', "a link"),
        ('{"text": "a", "label": ["good"]}', "line 1: 'good' is not a span"),
        ('{"text": "a", "label": [[-1, 1, "X"]]}', "line 1: the offset -1 is not a whole number"),
        ('{"text": "\\ud83d", "label": []}', "line 1: the text has half of a surrogate pair"),
        ('{"text": "a", "spans": [], "answer": "reject"}', "no annotated text.*rejected"),
    ],
)
def test_a_fault_is_named_with_its_place(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)
