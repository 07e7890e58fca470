"""Requests: where they go, what they cost, and what becomes of those that fail."""

import json
import re
import socket
import sqlite3
import stat
import traceback
from contextlib import closing
from functools import cache
from itertools import count
from threading import Barrier, Event, Lock

import pytest
from llm_support import Response, answering, asked_texts, completion, from_toy_gold, toy_mentions
from support import contents

from spacy_promptner.core.entities import Entity
from spacy_promptner.distillation.llm import client
from spacy_promptner.distillation.llm.options import LLM
from spacy_promptner.distillation.llm.teacher import LlmTeacher
from spacy_promptner.distillation.passages import plain_tokenizer
from spacy_promptner.util import terminal

KEY = "sk-0123456789abcdef"
TEXTS = [f"Ada left at {n}." for n in range(60)]
ADA = [Entity(0, 3, "PER")]
english = cache(lambda: plain_tokenizer("en"))


@pytest.fixture
def said(monkeypatch):
    said = []
    monkeypatch.setattr(terminal.typer, "echo", said.append)
    return said


@pytest.fixture
def ask(labels, said):
    def ask(url, texts=TEXTS[:4], model="toy", **options):
        llm = LLM(model, url, **{"batch": 1} | options)
        teacher = LlmTeacher(llm, labels, english())
        with teacher.asked(lambda: texts):
            return [x.problem or x.entities for x in teacher.label(texts)]

    return ask


def error(status, message, **fields):
    return Response({"error": {"message": message, **fields}}, status)


@pytest.mark.parametrize("url", [None, "", " "])
def test_with_no_url_nothing_is_sent_anywhere(url, ask, monkeypatch):
    monkeypatch.setattr(client.openai, "OpenAI", None)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(ValueError, match="Give --llm-url or set OPENAI_BASE_URL"):
        ask(url)


@pytest.mark.parametrize("form", ["{}/v1", "http://me:secret@{}", "http://{}/v1?key=secret"])
def test_a_url_of_another_form_is_refused_and_not_shown(form, ask, serve):
    with pytest.raises(ValueError, match="--llm-url must be an address") as caught:
        ask(form.format(f"127.0.0.1:{serve().server_port}"))
    assert "secret" not in str(caught.value)


def test_text_and_key_go_to_the_given_url_alone(ask, serve, monkeypatch):
    given, other = serve(), serve()
    for name in ("OPENAI_BASE_URL", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, other.url)
    for name in ("ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: private\nHost: private\nX: private")
    assert ask(given.url, TEXTS[:1]) == [ADA]
    monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
    ask(given.url + "/chat/completions", TEXTS[1:2])
    assert [x.headers.get("authorization") for x in given.requests] == [None, f"Bearer {KEY}"]
    assert {x.path for x in given.requests} == {"/v1/chat/completions"}
    assert "private" not in str(given.requests) and not other.requests
    assert ask(None, TEXTS[2:3]) == [ADA] and asked_texts(other) == TEXTS[2:3]


def test_a_redirect_is_not_followed(ask, serve):
    other = serve()
    server = serve(lambda _: Response("", 307, (("Location", f"{other.url}/chat/completions"),)))
    with pytest.raises(ValueError, match="redirects to another address"):
        ask(server.url)
    assert not other.requests


@pytest.mark.filterwarnings("ignore:.* is busy")
@pytest.mark.parametrize(
    ("response", "message", "most"),
    [
        (error(401, f"Wrong key {KEY[:12]}***"), "refuses the key in OPENAI_API_KEY", 1),
        (error(403, f"Not for {KEY}"), r"403, 'Not for \[key\]'.* may use this model", 1),
        (error(404, "No such model"), "'No such model'.* the model 'toy'.* /v1", 1),
        (error(429, "Pay", code="insufficient_quota"), "no credit left", 1),
        (error(429, KEY), "stays busy", 11),
        (error(400, f"Bad model, {KEY}"), "12 requests.* error 400: 'Bad model", 24),
        (error(500, "Out of memory"), "error 500: 'Out of memory'", 12),
        (Response("<html>Welcome</html>"), "no chat completion: '<html>.*--llm-url", 12),
        (completion(f"Hello, {KEY}"), "not in the form .*'Hello.*larger model", 15),
        (completion('{"1": [', "length"), "was cut off.*--llm-max-tokens", 15),
        (completion(None, refusal="Never"), "was refused: 'Never'", 15),
        (completion(f'{{"1": [{{"text": "{KEY}", "label": "PER"}}]}}'), "text lacks", 15),
    ],
)
def test_a_server_that_is_of_no_use_stops_the_run_soon(
    response, message, most, ask, serve, said, tmp_path, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server = serve(lambda _: response)
    with pytest.raises((ValueError, OSError), match=message) as caught:
        ask(server.url, TEXTS)
    assert len(server.requests) <= most
    shown = [*traceback.format_exception(caught.value), *said, str(contents(tmp_path))]
    assert KEY[:12] not in "".join(shown)
    server.respond = from_toy_gold  # and once it is mended, nothing is lost
    assert ask(server.url, TEXTS[:16], batch=1) == [ADA] * 16


def test_one_usable_reply_does_not_make_up_for_the_rest(ask, serve):
    n = count()
    server = serve(lambda request: completion("Hm") if next(n) % 10 else from_toy_gold(request))
    with pytest.raises(ValueError, match="no usable reply"):
        ask(server.url, TEXTS, requests=1)
    assert len(server.requests) < 24


@pytest.mark.slow
def test_a_passing_error_spoils_neither_the_schema_nor_a_later_run(ask, serve):
    n, over = count(), Event()

    def respond(request):
        if (i := next(n)) == 3:
            over.wait()
        return from_toy_gold(request) if i else error(500, "Oops")

    server = serve(respond)
    try:
        answers = ask(server.url, requests=1, timeout=3)
    finally:
        over.set()
    assert answers == ["was the error 500", ADA, ADA, "did not come in time"]
    assert ask(server.url) == [ADA] * 4 and len(server.requests) == 6
    assert all("response_format" in request.body for request in server.requests)


def test_passages_that_always_fail_do_not_block_a_later_run(ask, serve):
    bad = TEXTS[1:30:2]
    server = serve(lambda x: error(400, "Too long") if x.texts["1"] in bad else from_toy_gold(x))
    assert ask(server.url, TEXTS[:30]) == ask(server.url, TEXTS[:30])
    assert len(server.requests) >= 30 + len(bad)


def test_a_model_that_reads_only_the_first_passage_is_stopped(ask, serve):
    def respond(request):
        return answering(lambda x: toy_mentions(x) * (x == request.texts["1"]))(request)

    server = serve(respond)
    with pytest.raises(ValueError, match=r"marks the first passage.*--llm-batch 1"):
        ask(server.url, TEXTS, batch=3, requests=1)
    assert len(server.requests) == 8 and ask(server.url) == [ADA] * 4


def test_lists_under_the_wrong_numbers_teach_no_negative(ask, serve):
    shifted = {"Ada left.": "", "Boris left.": "Ada", "Clara left.": "Clara"}
    server = serve(answering(lambda text: toy_mentions(shifted[text])))
    first, second, third = ask(server.url, list(shifted), batch=3)
    assert "another passage" in first and "text lacks" in second and third == [Entity(0, 5, "PER")]


def test_a_list_that_runs_to_the_schemas_limit_is_unknown(ask, serve):
    def respond(request):
        lists = request.body["response_format"]["json_schema"]["schema"]["properties"]
        ada = toy_mentions("Ada")
        return completion(json.dumps({"1": ada * lists["1"]["maxItems"], "2": ada}))

    assert ask(serve(respond).url, TEXTS[:2], batch=2) == ["kept repeating itself", ADA]


@pytest.mark.slow
def test_a_time_out_is_told_when_it_is_retried(ask, serve, monkeypatch):
    monkeypatch.setattr(client, "_RETRIES", 1)
    n, over = count(), Event()
    server = serve(lambda request: (next(n) != 1 or over.wait()) and from_toy_gold(request))
    try:
        with pytest.warns(UserWarning, match="timed out, and is sent again. Raise --llm-timeout"):
            assert ask(server.url, TEXTS[:2], timeout=3) == [ADA] * 2
    finally:
        over.set()


def test_a_short_run_with_no_usable_reply_stops_too(ask, serve):
    with pytest.raises(ValueError, match="no usable reply to 4 requests"):
        ask(serve(lambda _: completion("Hello")).url)


def test_a_key_that_no_header_can_hold_is_not_shown(ask, serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\nx")
    with pytest.raises(ValueError, match=r"^OPENAI_API_KEY holds a space[^-]*$"):
        ask(serve().url)


def test_a_server_that_is_absent_or_silent_is_named(ask, serve, ports):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        ports.add(port := closed.getsockname()[1])
        with pytest.raises(OSError, match=f"Cannot reach http://127.0.0.1:{port} .*Start the"):
            ask(f"http://127.0.0.1:{port}")
    over = Event()
    server = serve(lambda _: over.wait() and completion(""))
    try:
        with pytest.raises(OSError, match=r"did not answer in time.*--llm-timeout"):
            ask(server.url, timeout=0.2)
    finally:
        over.set()


def test_rate_limits_lose_nothing(ask, serve, monkeypatch):
    monkeypatch.setattr(client, "_RETRIES", 1)
    tries = {text: count() for text in TEXTS}
    limited = error(429, "Slow down")._replace(headers=(("Retry-After", "0.001"),))

    def respond(request):
        return limited if next(tries[request.texts["1"]]) < 5 else from_toy_gold(request)

    with pytest.warns(UserWarning, match="is busy .*Slow down") as warned:
        assert ask(serve(respond).url) == [ADA] * 4
    assert len(warned) == 1


def test_the_requests_at_once_are_as_many_as_asked_for(ask, serve):
    together, lock, under_way, seen = Barrier(3, timeout=30), Lock(), set(), []

    def respond(request):
        with lock:
            under_way.add(text := request.texts["1"])
            seen.append(len(under_way))
        if text != TEXTS[0]:
            together.wait()
        with lock:
            under_way.remove(text)
        return from_toy_gold(request)

    assert ask(serve(respond).url, TEXTS[:10], requests=3) == [ADA] * 10
    assert max(seen) == 3


def test_options_that_a_server_refuses_are_left_out(ask, serve):
    complaints = {
        "max_tokens": "'max_tokens' is not supported. Use 'max_completion_tokens'.",
        "temperature": "'temperature' must be 1",
        "response_format": "No grammars here",
    }

    def respond(request):
        refused = [error(400, text) for name, text in complaints.items() if name in request.body]
        return refused[0] if refused else from_toy_gold(request)

    server = serve(respond)
    with pytest.warns(UserWarning, match="refuses a JSON schema"):
        assert ask(server.url) == [ADA] * 4
    assert len(server.requests) == 3 + 4
    assert server.requests[-1].body.keys() == {"model", "messages", "max_completion_tokens"}
    schema = server.requests[0].body["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["1"]["items"]["properties"]["label"]["enum"] == ["PER", "LOC"]


def test_the_bill_is_announced_and_nothing_is_paid_for_twice(ask, serve, said):
    before = []
    server = serve(lambda request: before.append(" ".join(said)) or from_toy_gold(request))
    ask(server.url, TEXTS[:20] * 2, batch=8)
    n_tokens = int(
        re.search(r"takes 3 requests, with about ([\d,]+)", before[0])[1].replace(",", "")
    )
    n_characters = sum(len(x["content"]) for own in server.requests for x in own.body["messages"])
    assert n_tokens == pytest.approx(n_characters / 3.4, rel=0.1)
    assert said[-1] == "The LLM took 3 requests, with 300 tokens in and 30 out."
    moved = serve()
    assert ask(moved.url, TEXTS[24::-1], batch=3) == [ADA] * 25
    assert sorted(asked_texts(server) + asked_texts(moved)) == sorted(TEXTS[:25])


def test_another_model_or_description_is_asked_anew(ask, serve, labels):
    server = serve()
    ask(server.url, TEXTS[:1])
    ask(server.url, TEXTS[:1], model="other")
    labels.write_text(f"# A remark\n{labels.read_text()}")
    ask(server.url, TEXTS[:1])
    assert len(server.requests) == 2
    labels.write_text("PER: a human being\n")
    ask(server.url, TEXTS[:1])
    assert len(server.requests) == 3


def test_an_unusable_reply_is_asked_for_again_only_under_other_limits(ask, serve):
    def respond(request):
        is_cut = TEXTS[1] in request.texts.values() and request.body["max_tokens"] < 5000
        return completion('{"1": []}', "length") if is_cut else from_toy_gold(request)

    server = serve(respond)
    assert ask(server.url) == ask(server.url) == [ADA, "was cut off", ADA, ADA]
    assert ask(server.url, max_tokens=5000) == [ADA] * 4
    assert len(server.requests) == 5


def test_a_server_that_fails_midway_loses_no_passage(ask, serve):
    n = count()
    server = serve(lambda request: error(500, "Oops") if next(n) > 5 else from_toy_gold(request))
    with pytest.raises(ValueError, match=r"(?s)'Oops'.*replies so far are kept"):
        ask(server.url, TEXTS, requests=1)
    mended = serve()
    assert ask(mended.url, TEXTS[:20]) == [ADA] * 20
    assert sorted(asked_texts(mended)) == sorted(TEXTS[6:20])


def test_the_cache_is_private_and_has_a_version(ask, serve, tmp_path):
    ask(url := serve().url)
    path = tmp_path / ".promptner-cache/replies.sqlite"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert path.with_name(".gitignore").read_text() == "*\n"
    with closing(sqlite3.connect(path)) as db:
        (mentions,) = db.execute("SELECT DISTINCT mentions FROM answers").fetchone()
        assert json.loads(mentions) == [["Ada", "PER", ""]]
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(ValueError, match="A newer spacy-promptner wrote"):
        ask(url)
    path.write_text("damaged" * 100)
    with pytest.raises(OSError, match="delete the file if it is damaged"):
        ask(url)
