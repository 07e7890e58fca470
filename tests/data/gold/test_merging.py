"""The copies of a text in a tool's export, and its annotators."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, read_jsonl
from writers import brat, doccano, lines, read_docs, save

TEXT = "Ida Holm sailed from Varde to Brenna."
IDA, FIRST_NAME, SURNAME = ("Ida Holm", "PER"), ("Ida", "PER"), ("Holm", "PER")
VARDE, BRENNA, VARDE_ORG = ("Varde", "LOC"), ("Brenna", "LOC"), ("Varde", "ORG")


def spans(mentions, **fields):
    starts = [TEXT.index(text) for text, _ in mentions]
    return [
        {"start": start, "end": start + len(text), "label": label, **fields}
        for start, (text, label) in zip(starts, mentions, strict=True)
    ]


def task(*mentions, text=TEXT, by=None, **fields):
    """Write a record as Prodigy does."""
    return {
        "text": text,
        "spans": spans(mentions),
        "answer": "accept",
        "_annotator_id": by,
    } | fields


def as_prodigy(answers):
    return lines(task(*mentions, by=f"news-{name}") for name, mentions in answers.items())


def as_users(answers):
    marked = [span for name, mentions in answers.items() for span in spans(mentions, user=name)]
    return lines([{"text": TEXT, "annotations": marked}])


def as_files(answers):
    return {
        f"{name}.jsonl": lines([{"text": TEXT, "label": spans(x)}]) for name, x in answers.items()
    }


def as_label_studio(answers):
    def result(mentions):
        return [{"value": {**span, "labels": [span["label"]]}} for span in spans(mentions)]

    done = [{"completed_by": {"email": name}, "result": result(x)} for name, x in answers.items()]
    return json.dumps([{"data": {"text": TEXT}, "annotations": done}])


def as_brat(answers):
    def ann(mentions):
        rows = (f"T1\t{x['label']} {x['start']} {x['end']}\n" for x in spans(mentions))
        return "".join(rows)

    return {name: {"1.txt": TEXT, "1.ann": ann(x)} for name, x in answers.items()}


tools = pytest.mark.parametrize("write", [as_prodigy, as_users, as_files, as_label_studio, as_brat])


@tools
@pytest.mark.parametrize(
    ("answers", "gold", "rule"),
    [
        ([[IDA, VARDE], []], [IDA, VARDE], None),
        ([[IDA], [IDA]], [IDA], None),
        ([[IDA, VARDE], [FIRST_NAME, VARDE_ORG]], [FIRST_NAME, VARDE_ORG], "the latest answer"),
        ([[VARDE], [VARDE_ORG]], [VARDE_ORG], "the latest answer"),
        ([[IDA, VARDE], [IDA]], [IDA], "the latest answer"),
        ([[IDA, VARDE], [IDA, VARDE], [FIRST_NAME]], [IDA, VARDE], "the majority"),
        ([[IDA, VARDE], [IDA], [IDA, BRENNA]], [IDA], "the majority"),
        ([[x, VARDE] for x in (IDA, FIRST_NAME, SURNAME)], [SURNAME, VARDE], "the latest answer"),
    ],
)
def test_annotators_give_one_answer_and_never_their_union(read, write, answers, gold, rule):
    mentions, log = read(write(dict(zip("abc", answers, strict=False))))
    assert mentions == [gold]
    assert f"disagreements between annotators, settled by {rule} (1)" in log or rule is None
    assert ("disagreements" in log) == bool(rule)


@tools
def test_the_flag_picks_an_annotator(read, write):
    content = write({"a": [IDA], "b": [FIRST_NAME, VARDE]})
    assert read(content, annotator="A")[0] == [[IDA]]
    with pytest.raises(ValueError, match=r"no annotator 'c'. Give --annotator '.*a', '.*b'"):
        read(content, annotator="c")


@pytest.mark.parametrize("write", [doccano, brat])
def test_each_annotators_file_may_list_the_others_texts_as_empty(read, write):
    texts = [([f"Ida{i}", "left"], [(0, 1, "PER")]) for i in range(40)]
    shares = {
        name: write([(w, e if (i < 20) == is_first else []) for i, (w, e) in enumerate(texts)])
        for name, is_first in {"a": True, "b": False}.items()
    }
    assert sorted(read(shares)[0]) == sorted([(words[0], "PER")] for words, _ in texts)
    mentions, log = read(shares, annotator="b")
    assert sorted(mentions) == [[(words[0], "PER")] for words, _ in texts[20:]]
    assert "texts that --annotator did not annotate (20)" in log


def on_texts(numbers, *mentions, **fields):
    return [task(*mentions, text=f"{TEXT} {i}", **fields) for i in numbers]


pairs_of_names = pytest.mark.parametrize("names", [(None, None), ("a", "a"), ("a", "b")])


@pairs_of_names
def test_passes_over_different_labels_add_up(read, names):
    tasks = on_texts([0, 1], IDA, by=names[0]) + on_texts([0, 1], VARDE, BRENNA, by=names[1])
    mentions, log = read(lines(tasks))
    assert mentions == [[IDA, VARDE, BRENNA]] * 2
    assert "disagree" not in log and "passes for other labels were added up (2)" in log


@pairs_of_names
def test_one_text_is_no_evidence_of_a_pass(read, names):
    tasks = on_texts(range(6), IDA, by=names[0]) + on_texts([0], VARDE, by=names[1])
    mentions, log = read(lines(tasks))
    assert mentions == [[VARDE]] + [[IDA]] * 5
    assert "revised (1)" in log if names == ("a", "a") else "the latest answer (1)" in log


@tools
@pytest.mark.parametrize("dissent", [("Holm", "SHIP"), ("sailed", "EVENT")])
@pytest.mark.parametrize("name", "abc")
def test_a_lone_dissenter_with_another_label_is_outvoted(read, write, dissent, name):
    mentions, log = read(write(dict.fromkeys("abc", (IDA, VARDE)) | {name: [dissent]}))
    assert mentions == [[IDA, VARDE]]
    assert "settled by the majority (1)" in log


def test_dissenters_are_outvoted_among_passes_and_in_several_texts(read):
    agreed = [x for name in "ab" for x in on_texts(range(3), IDA, by=name)]
    dissents = on_texts([0], ("Holm", "SHIP"), by="c") + on_texts([1], ("Ida", "TOWN"), by="d")
    assert read(lines(agreed + dissents))[0] == [[IDA]] * 3
    places = on_texts(range(3), VARDE, by="e")
    assert read(lines(agreed + dissents + places))[0] == [[IDA, VARDE]] * 3


@pairs_of_names
def test_answers_that_happen_to_share_no_label_are_rivals_if_others_have_both(read, names):
    tasks = [x for name in names for x in on_texts(range(2, 20), IDA, VARDE, by=name)]
    tasks += on_texts([0, 1], IDA, by=names[0]) + on_texts([0, 1], VARDE, by=names[1])
    assert read(lines(tasks))[0] == [[IDA, VARDE]] * 18 + [[VARDE]] * 2


@pytest.mark.parametrize("name", [None, "a"])
def test_one_answer_with_the_labels_of_two_passes_does_not_undo_them(read, name):
    tasks = on_texts(range(8), IDA, by=name) + on_texts(range(1, 8), VARDE, by=name)
    assert read(lines(tasks + on_texts([0], IDA, VARDE, by=name)))[0] == [[IDA, VARDE]] * 8


def as_tasks(tasks):
    """Write Prodigy's records as Label Studio does, with a text's answers in one task."""
    done = {}
    for x in tasks:
        result = [{"value": {**span, "labels": [span["label"]]}} for span in x["spans"]]
        answer = {"completed_by": {"email": x["_annotator_id"]}, "result": result}
        done.setdefault(x["text"], []).append(answer)
    return json.dumps([{"data": {"text": text}, "annotations": x} for text, x in done.items()])


exports = pytest.mark.parametrize("write", [lines, as_tasks])
either_order = pytest.mark.parametrize("step", [1, -1])


@exports
@either_order
@pytest.mark.parametrize("found", [VARDE, ("Holm", "SURNAME")])
def test_empty_answers_show_a_pass_that_found_one_span(read, write, step, found):
    rare = on_texts([0], found, by="b") + on_texts(range(1, 8), by="b")
    first, second = [on_texts(range(8), IDA, by="a"), rare][::step]
    assert read(write(first + second))[0] == [[IDA, found]] + [[IDA]] * 7


@exports
@either_order
@pytest.mark.parametrize(
    ("slip", "answer", "gold", "n_lost"),
    [
        ([IDA, VARDE], [VARDE], [IDA, VARDE], 0),
        ([IDA, BRENNA], [VARDE], [IDA, VARDE], 1),
        ([IDA, BRENNA], [], [IDA, BRENNA], 0),
        ([VARDE], [VARDE, BRENNA], [VARDE, BRENNA], 0),
    ],
)
def test_a_stray_label_does_not_undo_a_pass(read, write, step, slip, answer, gold, n_lost):
    people = on_texts([0], *slip, by="a") + on_texts(range(1, 8), IDA, by="a")
    places = on_texts([0], *answer, by="b") + on_texts(range(1, 8), VARDE, by="b")
    first, second = [people, places][::step]
    mentions, log = read(write(first + second))
    assert mentions == [gold] + [[IDA, VARDE]] * 7
    assert ("where that pass's answer was kept (1)" in log) == bool(n_lost)


def test_a_label_that_is_rare_for_everyone_is_no_stray(read):
    tasks = [x for name in "ab" for x in on_texts(range(3, 15), IDA, by=name)]
    tasks += on_texts([0], IDA, BRENNA, by="a") + on_texts([1, 2], IDA, by="a")
    assert read(lines(tasks + on_texts([0, 1, 2], VARDE, by="b")))[0][12:] == [[VARDE]] * 3


@pytest.mark.parametrize("others", ["b", "bc"])
def test_passes_that_are_too_mixed_to_add_up_stop_before_a_label_is_lost(read, others):
    tasks = on_texts(range(4), IDA, VARDE, by="a") + on_texts(range(4, 12), IDA, by="a")
    tasks += [x for name in others for x in on_texts(range(12), VARDE, by=name)]
    with pytest.raises(ValueError, match=r"line \d+: 'PER' would be lost in .*'a'.*--annotator"):
        read(lines(tasks))
    assert read(lines(tasks), annotator="b")[0] == [[VARDE]] * 12


@pytest.mark.parametrize(
    ("later", "gold"),
    [
        ([{"by": "b"}, {"by": "c"}], [VARDE]),
        ([{"by": "b", "_view_id": "review"}], [VARDE]),
        ([{"by": "a"}], [VARDE]),
        ([{"by": "b"}], [("Ida Holm", "SHIP"), VARDE]),
    ],
)
def test_a_label_may_be_outvoted_reviewed_revised_or_renamed_everywhere(read, later, gold):
    tasks = on_texts(range(8), IDA, VARDE, by="a")
    tasks += [x for fields in later for x in on_texts(range(8), *gold, **fields)]
    assert read(lines(tasks))[0] == [gold] * 8


def test_passes_may_nest(read):
    tasks = on_texts([0, 1], IDA, by="a") + on_texts([0, 1], ("Holm", "SURNAME"), by="b")
    assert read(lines(tasks))[0] == [[IDA, ("Holm", "SURNAME")]] * 2


def test_annotators_of_one_pass_do_not_undo_another(read):
    tasks = on_texts([0, 1], IDA, by="a") + on_texts([0, 1], VARDE, by="a")
    mentions, _ = read(lines(tasks + on_texts([0], FIRST_NAME, by="b")))
    assert mentions == [[FIRST_NAME, VARDE], [IDA, VARDE]]


@pytest.mark.parametrize("annotator", [None, "a"])
def test_a_persons_later_empty_answer_withdraws_their_spans(read, annotator):
    tasks = [task(by="a", _timestamp=10), task(IDA, VARDE, by="a", _timestamp=9)]
    mentions, log = read(lines(tasks), annotator=annotator)
    assert mentions == [[]]
    assert "spans that their annotator withdrew (2)" in log and "gave way" not in log


def test_a_withdrawal_is_the_persons_own_and_can_be_taken_back(read):
    assert read(lines([task(VARDE, by="b"), task(IDA, by="a"), task(by="a")]))[0] == [[VARDE]]
    assert read(lines([task(IDA, by="a"), task(by="a"), task(VARDE, by="a")]))[0] == [[VARDE]]
    assert read(lines([task(IDA), task()]))[0] == [[IDA]]
    done = [([{"value": spans([IDA])[0] | {"labels": ["PER"]}}], "2031-01"), ([], "2031-02")]
    done = [{"completed_by": 1, "result": x, "updated_at": time} for x, time in done]
    assert read(json.dumps([{"data": {"text": TEXT}, "annotations": done}]))[0] == [[]]


def test_many_emptied_answers_may_be_a_pass_that_found_nothing(read):
    content = lines(on_texts(range(8), IDA, by="a") + on_texts(range(6), by="a"))
    with pytest.raises(ValueError, match=r"line 9: in 6 of 8 texts.*--empty keep.*--empty skip"):
        read(content)
    assert read(content, empty="keep")[0] == [[]] * 6 + [[IDA]] * 2
    assert read(content, empty="skip")[0] == [[IDA]] * 8


@given(
    st.lists(st.sets(st.sampled_from([IDA, VARDE])), min_size=2, max_size=12),
    st.sampled_from([(None, None), ("a", "a"), ("a", "b")]),
)
def test_a_pass_that_finds_nothing_in_a_text_withdraws_nothing(gold, names):
    gold = [*gold, {IDA, VARDE}, {IDA}, {VARDE}]
    tasks = [
        task(*own & {mention}, text=f"{TEXT} {i}", by=name)
        for mention, name in zip((IDA, VARDE), names, strict=True)
        for i, own in enumerate(gold)
    ]
    with TemporaryDirectory() as folder:
        docs, _ = read_docs(save(Path(folder), lines(tasks)))
    assert [{(span.text, span.label_) for span in doc.spans["sc"]} for doc in docs] == gold


def test_thousands_of_copies_with_a_label_each_give_one_answer(read):
    tasks = [task((["Ida", "Holm", "Varde"][i % 3], f"L{i}"), by=f"p{i}") for i in range(2000)]
    assert read(lines(tasks))[0] == [[("Holm", "L1999")]]


def test_too_many_labels_to_merge_are_refused(read, monkeypatch):
    monkeypatch.setattr("spacy_promptner.data.gold.passes.MAX_LABELS", 1)
    with pytest.raises(ValueError, match="2 labels, and the limit for merging them is 1"):
        read(lines([task(IDA), task(VARDE)]))


def test_annotators_of_one_task_are_not_taken_for_passes(read):
    assert read(as_label_studio({"a": [IDA], "b": [VARDE]}))[0] == [[VARDE]]


def test_a_text_that_the_second_pass_has_not_reached_is_no_negative_for_it(read):
    tasks = [task(IDA, text=f"{TEXT} {i}") for i in range(8)]
    read(lines(tasks + [task(VARDE, text=f"{TEXT} {i}") for i in range(6)]))
    covered = [doc.user_data.get("promptner.annotated_labels") for doc in read.docs]
    assert covered == [None] * 6 + [["PER"]] * 2


def test_time_decides_what_is_latest_and_a_review_wins(read):
    tasks = [task(IDA, by="a", _timestamp=100), task(FIRST_NAME, by="b", _timestamp=99)]
    assert read(lines(tasks))[0] == [[IDA]]
    assert read(lines([task(SURNAME, _view_id="review", _timestamp=1), *tasks]))[0] == [[SURNAME]]


def test_an_annotator_who_answers_again_has_one_vote(read):
    mentions, log = read(lines([task(FIRST_NAME, by="a")] * 2 + [task(IDA, by="a")]))
    assert mentions == [[IDA]]
    assert "spans that their annotator revised (1)" in log


ANSWERS = st.lists(st.sampled_from([IDA, FIRST_NAME, VARDE, BRENNA, VARDE_ORG]), unique=True)


@given(ANSWERS, st.lists(ANSWERS, max_size=2), st.randoms())
def test_the_answer_that_most_gave_wins_in_any_order(usual, others, random):
    answers = [[SURNAME, *answer] for answer in [usual] * 3 + others] + [[]]
    random.shuffle(answers)
    with TemporaryDirectory() as folder:
        (doc,), _ = read_docs(save(Path(folder), lines(task(*answer) for answer in answers)))
    assert {(span.text, span.label_) for span in doc.spans["sc"]} == {SURNAME, *usual}


def test_what_nobody_answered_is_not_gold(read):
    suggested = {"text": f"{TEXT} 2", "spans": spans([VARDE_ORG], score=0.2)}
    reviewed = {**suggested, "text": f"{TEXT} 3", "answer": "accept"}
    mentions, log = read(lines([task(IDA), {"text": "Bo came."}, suggested, reviewed]))
    assert mentions == [[IDA], [VARDE_ORG]]
    assert "never annotated (1). See corpus, line 2" in log
    assert "unreviewed suggestions, which become gold if their 'score' is removed (1)" in log


@pytest.mark.parametrize("key", ["spans", "entities"])
def test_a_file_of_predictions_is_not_gold(read, key):
    records = [{"text": TEXT, key: spans([IDA], score=0.9)}, {"text": "It rained.", key: []}]
    with pytest.raises(ValueError, match=r"holds no annotated text.*unreviewed suggestions"):
        read(lines(records))


@either_order
@pytest.mark.parametrize("is_confirmed", [False, True])
def test_an_empty_copy_of_a_suggested_text_is_a_negative_only_if_confirmed(
    read, step, is_confirmed
):
    copies = [{"text": TEXT, "label": spans([VARDE], score=0.4)}]
    copies += [{"text": TEXT, "label": [], "is_confirmed": is_confirmed}]
    mentions, log = read(lines([{"text": f"{TEXT} 2", "label": spans([IDA])}, *copies[::step]]))
    assert mentions == [[IDA]] + [[]] * is_confirmed
    assert ("which nobody confirmed (1)" in log) != is_confirmed


@pytest.mark.parametrize(
    ("mention", "fields", "is_withdrawn"),
    [
        (IDA, {}, True),
        (IDA, {"_timestamp": 5}, True),
        (IDA, {"_timestamp": 4}, False),
        (IDA, {"by": "b"}, False),
        (IDA, {"answer": "ignore"}, False),
        (VARDE, {}, False),
    ],
)
def test_a_persons_later_reject_withdraws_the_same_answer(read, mention, fields, is_withdrawn):
    later = task(mention, **{"by": "a", "answer": "reject", "_timestamp": 10} | fields)
    mentions, log = read(lines([*on_texts([0], VARDE), task(IDA, by="a", _timestamp=5), later]))
    assert mentions == [[VARDE]] + [[IDA]] * (not is_withdrawn)
    assert ("their annotator later rejected (1)" in log) == is_withdrawn


def test_decisions_on_single_spans_need_the_flag(read):
    content = lines(task(mention, _view_id="ner") for mention in (VARDE, BRENNA))
    with pytest.raises(ValueError, match=r"only yes-or-no decisions.*--empty"):
        read(content)
    assert read(content, empty="keep")[0] == [[VARDE, BRENNA]]


EXPORT = read_jsonl(ROOT / "docs/tutorial/export.jsonl")


def one_pass(records, is_its_label):
    return [x | {"label": [span for span in x["label"] if is_its_label(span[2])]} for x in records]


@pytest.mark.parametrize(
    ("reached", "empty"), [(60, None), (60, "skip"), (60, "keep"), (193, None)]
)
def test_the_empty_texts_of_an_unfinished_pass_stay_open_for_it(read, reached, empty):
    places = one_pass(EXPORT[:reached], "LOC".__eq__) + one_pass(EXPORT[reached:], lambda x: False)
    files = {"a.jsonl": lines(one_pass(EXPORT, "LOC".__ne__)), "loc.jsonl": lines(places)}
    read(files, empty=empty)
    open_for = [doc.user_data.get("promptner.annotated_labels") for doc in read.docs[reached:]]
    expected = None if empty == "keep" else ["FAC", "ORG", "PER"]
    assert open_for == [expected] * len(open_for)
    assert reached < 193 or not any("promptner.annotated_labels" in x.user_data for x in read.docs)


def test_overlapping_answers_are_rivals_if_their_labels_are_of_one_pass(read):
    elsewhere = task(IDA, VARDE_ORG, text=f"{TEXT} Again.", by="al")
    mentions, _ = read(lines([elsewhere, task(("Ida", "ORG"), by="al"), task(IDA, by="al")]))
    assert mentions[1] == [IDA]


def test_an_empty_answer_that_gives_way_is_counted_and_a_final_newline_hides_no_copy(read):
    mentions, log = read(lines([task(IDA, by="al"), task(text=f"{TEXT}\n", by="bo")]))
    assert mentions == [[IDA]]
    assert "empty answers, which gave way to another's spans (1)" in log


def test_an_annotators_own_name_wins_over_a_longer_one_and_picks_a_column_file(read):
    assert read(as_files({"ann": [IDA], "mary-ann": [SURNAME]}), annotator="ann")[0] == [[IDA]]
    files = {"al.conll": "Ida B-PER\nleft O\n", "bo.conll": "Ida B-ORG\nleft O\n"}
    assert read(files, annotator="al")[0] == [[FIRST_NAME]]


def test_an_unanswered_span_that_names_its_source_is_a_suggestion(read):
    suggested = {"text": f"{TEXT} Again.", "spans": spans([VARDE], source="en_core_web_sm")}
    assert read(lines([task(IDA), suggested]))[0] == [[IDA]]


def test_a_suggestion_for_an_answered_text_is_not_counted_as_a_lost_text(read):
    mentions, log = read(lines([{"text": TEXT, "spans": spans([VARDE], score=0.2)}, task(IDA)]))
    assert mentions == [[IDA]]
    assert log.startswith("Not kept: suggestions, where a person's answer") and "texts" not in log


def as_rows(*rows):
    header = "text,start,end,label,annotator,score\n"
    return header + "".join(f"{row}\n" for row in [*rows, "Bo came.,0,2,PER,al,"])


@pytest.mark.parametrize("name", ["al", "model", ""])
@pytest.mark.parametrize("step", [1, -1])
def test_one_suggested_row_keeps_its_whole_text_out(read, name, step):
    rows = [f"{TEXT},0,8,PER,al,", f"{TEXT},21,26,LOC,{name},0.7", f"{TEXT},30,36,LOC,{name},0"]
    mentions, log = read(as_rows(*rows[::step]), "spans.csv")
    assert mentions == [[("Bo", "PER")]]
    assert "Not kept: texts with unreviewed suggestions" in log and "removed (1)" in log


def test_a_person_overrules_a_suggested_row(read):
    own, other = f"{TEXT},0,8,PER,al,", f"{TEXT},21,26,LOC,model,0.7"
    for content, annotator in (
        (as_rows(own, f"{TEXT},0,8,ORG,,0.7"), None),
        (as_rows(own, other), "al"),
    ):
        mentions, log = read(content, "spans.csv", annotator=annotator)
        assert mentions == [[IDA], [("Bo", "PER")]]
        assert "a person's answer to the same text was kept (1)" in log and "texts" not in log
