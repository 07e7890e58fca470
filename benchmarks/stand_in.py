"""A stand-in for an LLM's server, on loopback. The tests use it too."""

import json
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any, NamedTuple


class Request(NamedTuple):
    path: str
    headers: dict[str, str]
    body: dict[str, Any]

    @property
    def texts(self) -> dict[str, str]:
        return json.loads(self.body["messages"][-1]["content"])


class Response(NamedTuple):
    """body: A string is sent as it is, and anything else as JSON."""

    body: Any
    status: int = 200
    headers: tuple[tuple[str, str], ...] = ()


def completion(content: str | None, reason: str = "stop", **message: Any) -> Response:
    choice = {"message": {"role": "assistant", "content": content, **message}}
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    return Response({"choices": [{**choice, "finish_reason": reason}], "usage": usage})


class StandIn(ThreadingHTTPServer):
    """It serves within a `with` block, and lists the requests that it gets."""

    def __init__(self, respond: Callable[[Request], Response]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond, self.requests = respond, list[Request]()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self) -> "StandIn":
        Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: StandIn

    def do_POST(self) -> None:
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, sent)
        self.server.requests.append(request)
        body, status, headers = self.server.respond(request)
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        with suppress(ConnectionError):  # from a client that has given up
            self.send_response(status)
            for name, value in (("Content-Type", "application/json"), *headers):
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_: Any) -> None:
        pass
