"""One request to the server that the user named, and what to say when it fails."""

import json
import os
import re
import warnings
from threading import Event
from typing import Any, NamedTuple

import openai

from ...data.log import quote
from .options import LLM

_RETRIES = 2  # the client's own, for each try of ours
_WAITS = (2, 4, 8, 15, 30, 60, 120, 120, 120, 120)  # seconds, while the server stays busy
_BUSY = (408, 429, 502, 503, 504, 529)
_HEADERS = ("accept", "accept-encoding", "content-type", "content-length", "user-agent")
_SECRET = 12  # characters. A shorter key is a word such as "ollama", which a text may hold


class Reply(NamedTuple):
    """problem: Why it cannot be used, after the words "the reply".

    content: For an error, what the server said. tokens: Sent and received, if the server says.
    """

    content: str
    problem: str = ""
    tokens: tuple[int, int] | None = None
    is_error: bool = False


class Client:
    """is_working: Whether the server has answered. Until then, make one request at a time."""

    def __init__(self, llm: LLM) -> None:
        self.url, self._llm, self.is_working = llm.address(), llm, False
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not re.fullmatch("[!-~]*", self._key):
            raise ValueError("OPENAI_API_KEY holds a space or another stray character. Correct it.")
        self._options: dict[str, Any] = {"temperature": 0, "max_tokens": llm.max_tokens}
        self._takes_schema, self._warned = True, set[str]()
        self._for_slowness = (
            f"Raise --llm-timeout from {llm.timeout:g} seconds, or lower --llm-requests, "
            "--llm-batch or --llm-max-tokens."
        )
        # A proxy from the environment could read plain HTTP, but only carries HTTPS.
        transport = openai.DefaultHttpxClient(
            follow_redirects=False,
            trust_env=self.url.lower().startswith("https:"),
            event_hooks={"request": [self._set_headers]},
        )
        self._client = openai.OpenAI(
            base_url=self.url,
            api_key="set for each request",
            timeout=openai.Timeout(llm.timeout, connect=min(llm.timeout, 10)),
            max_retries=_RETRIES,
            on_retry=self._note_retry,
            http_client=transport,
        )

    def close(self) -> None:
        self._client.close()

    def ask(self, messages: list[Any], form: dict[str, Any], stop: Event) -> Reply:
        """form: The `response_format`. stop: Ends the wait for a busy server.

        RAISES (ValueError, OSError): If no other request would fare better. It has no other error
        as its cause or context, since the server's own words may repeat the key.
        """
        options = self._options | ({"response_format": form} if self._takes_schema else {})
        waits = iter(_WAITS)
        while True:
            status, body = self._post(messages, options)
            if status is None:
                return Reply(body, "did not come in time", is_error=True)
            if status == 200:
                break
            said = self._said(body)
            self._check_status(status, said, is_spent="insufficient_quota" in body)
            if status in _BUSY:
                self._wait(next(waits, None), f"{status}, {quote(said, 200)}", stop)
            elif "content_filter" in body:
                return Reply(said, "was refused")
            elif self.is_working or (plainer := _plainer(options, status, body)) is None:
                return Reply(said, f"was the error {status}", is_error=True)
            else:
                options = plainer
        reply = self._read(body)
        if not (self.is_working or reply.is_error):
            self._takes_schema = options.pop("response_format", None) is not None
            self._options, self.is_working = options, True
            if not self._takes_schema:
                self._warn("schema", f"{self.url} refuses a JSON schema, so it gets none.")
        return reply

    def _set_headers(self, request: Any) -> None:
        """Send the key, and nothing that the client took from other OPENAI_ variables."""
        for name in [name for name in request.headers if name.lower() not in _HEADERS]:
            del request.headers[name]
        request.headers["Host"] = request.url.netloc.decode()
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"

    def _post(self, messages: list[Any], options: dict[str, Any]) -> tuple[int | None, str]:
        """Give the status and the body. A server that has worked may time out, with no status."""
        request = {"model": self._llm.model, "messages": messages, **options}
        try:
            return 200, self._client.post("/chat/completions", cast_to=str, body=request)
        except openai.APIStatusError as error:
            return error.status_code, error.response.text
        except openai.APIConnectionError as error:
            is_late = isinstance(error, openai.APITimeoutError)
            is_late &= type(error.__cause__).__name__ != "ConnectTimeout"
            cause = self._hidden(str(error.__cause__ or error))
        if not is_late:
            raise ConnectionError(
                f"Cannot reach {self.url} ({cause}). Start the server, or correct --llm-url."
            )
        if not self.is_working:
            raise ConnectionError(f"{self.url} did not answer in time. {self._for_slowness}")
        return None, self._for_slowness

    def _note_retry(self, event: Any) -> None:
        if event.reason == "timeout" and self.is_working:
            self._warn("slow", f"A request timed out, and is sent again. {self._for_slowness}")

    def _warn(self, kind: str, message: str) -> None:
        if kind not in self._warned:
            self._warned.add(kind)
            warnings.warn(message, stacklevel=1)

    def _check_status(self, status: int, said: str, *, is_spent: bool) -> None:
        answer = f"{self.url} answered {status}, {quote(said, 200)}."
        if status == 401:  # whose message may show a part of the key
            fault = "refuses the key in" if self._key else "needs a key, and there is none in"
            raise ValueError(f"{self.url} {fault} OPENAI_API_KEY (401). Set the right one.")
        if status < 400:
            raise ValueError(
                f"{self.url} redirects to another address ({status}), and text is sent only to "
                "the one that you name. Give the final address as --llm-url."
            )
        if status == 402 or is_spent:
            raise ValueError(f"{answer} The account has no credit left. Add some.")
        if status == 403:
            raise ValueError(f"{answer} Check that OPENAI_API_KEY may use this model.")
        if status in (404, 405):
            raise ValueError(
                f"{answer} Check that it has the model {quote(self._llm.model)}, and that "
                "--llm-url is right. Most end in /v1."
            )

    def _wait(self, seconds: float | None, answer: str, stop: Event) -> None:
        self._warn("busy", f"{self.url} is busy ({answer}), so the run slows down.")
        if seconds is None or stop.wait(seconds):
            raise ConnectionError(
                f"{self.url} stays busy ({answer}). Try later, or lower --llm-requests."
            )

    def _read(self, body: str) -> Reply:
        try:
            fields = json.loads(body)
            choice, usage = fields["choices"][0], fields.get("usage") or {}
            message, reason = choice["message"], choice.get("finish_reason")
            content, refusal = message.get("content") or "", message.get("refusal")
            if isinstance(content, list):
                content = "".join(part.get("text", "") for part in content)
            counts = usage.get("prompt_tokens"), usage.get("completion_tokens")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return Reply(self._said(body), "was no chat completion", is_error=True)
        problem = "was cut off" * (reason == "length")
        problem = problem or "was refused" * bool(refusal or reason == "content_filter")
        tokens: Any = counts if all(isinstance(count, int) for count in counts) else None
        content = str(refusal or content)
        return Reply(
            self._hidden(content) if len(self._key) >= _SECRET else content, problem, tokens
        )

    def _said(self, body: str) -> str:
        try:
            said = json.loads(body)
        except (ValueError, RecursionError):
            said = body
        for name in ("error", "detail", "message"):
            said = said.get(name, said) if isinstance(said, dict) else said
        return self._hidden(str(said).strip())

    def _hidden(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text


def _plainer(options: dict[str, Any], status: int, complaint: str) -> dict[str, Any] | None:
    """Do without an option that the server names, or else without the schema."""
    name = next((name for name in options if name in complaint), "response_format")
    is_refusal = status < 500 or name in complaint or re.search("schema|grammar", complaint, re.I)
    if not (name in options and is_refusal):
        return None
    rest = {other: value for other, value in options.items() if other != name}
    if name == "max_tokens" and "max_completion_tokens" in complaint:
        rest["max_completion_tokens"] = options[name]
    return rest
