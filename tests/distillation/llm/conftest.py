import os
import socket
from contextlib import ExitStack

import pytest
from llm_support import LABELS, StandIn, from_toy_gold
from support import toy_docs
from writers import lines, save

from spacy_promptner.distillation.llm import client


@pytest.fixture(autouse=True)
def ports(monkeypatch):
    """A test reaches only the ports that it has opened, and has none of the user's variables."""
    ports, connect, resolve = set(), socket.socket.connect, socket.getaddrinfo

    def check(address):
        assert address[0] == "127.0.0.1" and address[1] in ports, f"{address} is not the test's"

    def checked_connect(self, address):
        check(address)
        return connect(self, address)

    def checked_resolve(*arguments, **options):
        check(arguments)
        return resolve(*arguments, **options)

    monkeypatch.setattr(socket.socket, "connect", checked_connect)
    monkeypatch.setattr(socket, "getaddrinfo", checked_resolve)
    for name in list(os.environ):
        if name.startswith("OPENAI_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setattr(client, "_RETRIES", 0)
    monkeypatch.setattr(client, "_WAITS", (0.001,) * 10)
    return ports


@pytest.fixture
def serve(ports):
    with ExitStack() as stack:

        def serve(respond=from_toy_gold):
            server = stack.enter_context(StandIn(respond))
            ports.add(server.server_port)
            return server

        yield serve


@pytest.fixture
def labels(tmp_path):
    return save(tmp_path, LABELS, "labels.yaml")


@pytest.fixture
def texts(tmp_path):
    return save(tmp_path, lines({"text": doc.text} for doc in toy_docs(200, seed=8)), "raw.jsonl")
