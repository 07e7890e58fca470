"""From a reply to spans, and to doubts about what it leaves out."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_promptner.core.entities import Entity
from spacy_promptner.distillation.interface import Labelled
from spacy_promptner.distillation.llm.alignment import Mention, align
from spacy_promptner.distillation.llm.descriptions import Shown
from spacy_promptner.distillation.llm.missed import Habits
from spacy_promptner.distillation.llm.prompt import read_reply, write_reply
from spacy_promptner.distillation.passages import plain_tokenizer

LABELS = ["PER", "LOC"]
ADA = '{"text": "Ada", "label": "PER", "before": ""}'


def aligned(text, *mentions):
    return align(text, [Mention(*mention) for mention in mentions], LABELS)


@pytest.mark.parametrize(
    ("text", "mentions", "expected"),
    [
        ("Paris met Paris in Paris", [("Paris", "LOC", "Paris in")], [(19, 24, "LOC")]),
        ("Paris saw Paris", [("Paris", "PER"), ("Paris", "LOC")], [(0, 5, "PER"), (10, 15, "LOC")]),
        ("Ada saw Ada", [("Ada", "PER", "saw"), ("Ada", "PER", "saw")], [(8, 11, "PER")]),
        ("so Ada, Bo, Ada", [("Bo", "PER"), ("Ada", "PER")], [(8, 10, "PER"), (12, 15, "PER")]),
        ("Oslo won", [("Oslo", "PER"), ("Oslo", "LOC")], [(0, 4, "PER"), (0, 4, "LOC")]),
        ("I will ask Will", [("Will", " per ")], [(11, 15, "PER")]),
        ("there is her hat", [("her", "PER")], [(9, 12, "PER")]),
        ("to O\u2019Neil\u2013Ray\nHall", [("o'neil - ray hall", "LOC")], [(3, 18, "LOC")]),
        ("ask Ada.", [('"Ada,"', "PER")], [(4, 7, "PER")]),
        ("Stra\u00dfe of Jose\u0301", [("STRASSE OF JOS\u00c9", "LOC")], [(0, 15, "LOC")]),
        ("\U0001f600 \ufb01eld Ada", [("Ada", "PER")], [(7, 10, "PER")]),
        ("他从北京到北京大学", [("北 京", "LOC", "北京到")], [(5, 7, "LOC")]),
        ("서울에서 왔다", [("서울", "LOC")], [(0, 2, "LOC")]),
    ],
)
def test_a_mention_finds_its_own_characters(text, mentions, expected):
    assert aligned(text, *mentions) == Labelled([Entity(*x) for x in expected], None, [])


@pytest.mark.parametrize(
    ("mention", "unsure"),
    [
        (("Oslo", "CITY"), [(18, 22)]),
        (("baker", "PER"), [(8, 13)]),
        (("old Oslo", "LOC"), [(18, 22)]),
    ],
)
def test_what_a_faulty_mention_may_mean_is_unsure(mention, unsure):
    text = "Ada met bakers in Oslo"
    assert aligned(text, ("Ada", "PER"), mention) == Labelled([Entity(0, 3, "PER")], None, unsure)


def test_a_reply_about_another_text_leaves_all_unknown():
    labelled = aligned("Ada left", ("Ada", "PER"), ("Boris", "PER"), ("Lima", "LOC"))
    assert labelled.problem and labelled[:3] == ([], None, [(0, 8)])


@given(st.data())
def test_any_nested_and_repeated_entities_come_back(data):
    """Each word follows a number of its own, which tells its occurrences apart."""
    words = data.draw(
        st.lists(st.sampled_from(["Ada", "ada", "of", "北京"]), min_size=1, max_size=8)
    )
    text, edges = "", []
    for i, word in enumerate(words):
        text += f"{1000 + i} {word} "
        edges.append((len(text) - len(word) - 1, len(text) - 1))
    index = st.integers(0, len(words) - 1)
    triples = data.draw(st.sets(st.tuples(index, index, st.sampled_from(LABELS))))
    gold = {Entity(edges[min(i, j)][0], edges[max(i, j)][1], label) for i, j, label in triples}
    reply = write_reply([Shown(text, sorted(gold))])
    (mentions,) = read_reply(data.draw(st.sampled_from([str, str.lower]))(reply), 1)
    assert set(align(text, data.draw(st.permutations(mentions)), LABELS).entities) == gold


@given(st.text(max_size=30), st.data())
def test_any_reply_yields_only_spans_of_the_text_with_the_labels(text, data):
    words = st.text(max_size=3) | st.slices(len(text)).map(text.__getitem__)
    mentions = data.draw(st.lists(st.tuples(words, st.sampled_from(["PER", "EVIL"]), words)))
    for start, end, label, _ in aligned(text, *mentions).entities:
        assert label == "PER" and 0 <= start < end <= len(text)
        assert text[start:end] == text[start:end].strip()


@pytest.mark.parametrize(
    "content",
    [
        f'{{"1": [{ADA}]}}',
        f'Here you are:\n```json\n{{"1": [{ADA}]}}\n```\nAnything else? {{}}',
        f'<think>Is it {{"1": []}}?</think>{{"1": [{ADA}]}}',
        f'In the form {{"1": [...]}}: {{"1": [{ADA}]}}',
        f"```json\n[{ADA}]\n```",
        '{"1": [{"label": "PER", "text": "Ada", "before": null, "why": 1}]}',
    ],
)
def test_a_reply_is_read_whatever_stands_round_it(content):
    assert read_reply(content, 1) == [[Mention("Ada", "PER")]]


@pytest.mark.parametrize(
    "content",
    ["", "None.", "{}", "[]", '{"0": [], "1": []}', '{"1": null, "2": ["Ada"]}', '{"1":' * 9999],
    ids=lambda content: content[:30],
)
def test_a_reply_in_another_form_is_no_negative(content):
    assert all(isinstance(answer, str) for answer in read_reply(content, 2))


@pytest.mark.parametrize(
    "content", ["Sorry [] no", f'Not {{"1": []}} but {{"1": [{ADA}]}}', '{"1": []} or {"1": [{']
)
def test_an_empty_list_in_a_remark_is_no_negative(content):
    assert isinstance(read_reply(content, 1)[0], str)


def test_a_passage_that_a_reply_skips_is_unknown_and_the_others_are_not():
    first, second, third = read_reply(json.dumps({"1": [], "3": [json.loads(ADA)]}), 3)
    assert (first, type(second), third) == ([], str, [Mention("Ada", "PER")])


def test_a_name_that_is_marked_elsewhere_is_no_sure_negative():
    marked = {
        "Quill left.": ["Quill"],
        "Then Quill ran.": ["Quill"],
        "We saw Quill there.": [],
        "Mr Quill sat.": ["Mr Quill"],
        "Mr Quill ate.": ["Mr Quill"],
        "Mr Quill slept.": ["Mr Quill"],
        "May came.": ["May"],
        "May I?": [],
        "May we?": [],
        "May they?": [],
        "Bo, Bo, Bo and Bo": ["Bo"],
    }
    answers = [(text, aligned(text, *((x, "PER") for x in own))) for text, own in marked.items()]
    habits = Habits(plain_tokenizer("en"), answers)
    doubts = {text: own for text, x in answers if (own := habits.with_doubts(text, x).unsure)}
    assert doubts == {
        "We saw Quill there.": [(7, 12)],
        "Bo, Bo, Bo and Bo": [(4, 6), (8, 10), (15, 17)],
    }
