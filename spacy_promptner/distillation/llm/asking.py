"""Getting an answer for each passage: from the cache, or else in a few requests at a time."""

import hashlib
import json
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from threading import Event, Thread
from typing import NamedTuple

from ...data.log import quote
from ...util.terminal import progress_bar, show
from ..passages import count_words
from .alignment import align
from .cache import ReplyCache
from .client import Client, Reply
from .options import LLM
from .prompt import Answer, Prompt, count_tokens, most_mentions, read_reply
from .skimming import Skimming

Texts = Callable[[], Iterable[str]]
"""Gives the same passages each time, so that they need not be held in memory."""

_REQUEST_WORDS = 120
_MOST_FAILED, _MOST_FAILED_LATER = 12, 100  # requests, before and after a model has proved itself
_PROOF = 50  # passages with a usable reply
_FORGIVEN = 4  # failed requests, for each that succeeds
_LONG_PROMPT = 2_500  # tokens, which leave too few of a context of 4,000 for the reply
_REPLY_TOKENS = 0.5, 4  # for each token of text, from few entities to many


@dataclass
class Bill:
    """is_guessed: Whether the server left some tokens uncounted."""

    n_requests: int = 0
    n_words: int = 0
    sent: int = 0
    received: int = 0
    seconds: float = 0.0
    is_guessed: bool = False


class _Asked(NamedTuple):
    """is_retry: Whether its passages have failed before, and so tell nothing of the server."""

    texts: list[str]
    reply: Reply
    answers: list[Answer]
    is_retry: bool


class Asker:
    def __init__(self, llm: LLM, prompt: Prompt, cache: Path) -> None:
        self._llm, self._prompt, self.bill = llm, prompt, Bill()
        self._client = Client(llm)
        self._cache = ReplyCache(cache, json.dumps([llm.batch, llm.max_tokens]))
        self._question = hashlib.sha256(json.dumps([llm.model, prompt.opening]).encode())
        self._n_usable = 0
        self._failed: list[_Asked] = []
        self._skimming = Skimming()

    def close(self) -> None:
        self._client.close()
        self._cache.close()

    def answer(self, text: str) -> Answer:
        """Give what `ask_all` has got."""
        answer = self._cache.get(self._key(text))
        if answer is None:
            raise OSError(f"The texts or {self._cache.path} changed during the run. Run it again.")
        return answer

    def ask_all(self, texts: Texts) -> None:
        """Say what it will take, get every answer that the cache lacks, and say what it took."""
        if not (n_requests := self._announce(texts)):
            return
        started = time.perf_counter()
        pause = 0.5 if sys.stderr.isatty() else 30
        try:
            with progress_bar(total=n_requests, unit=" requests", mininterval=pause) as bar:
                self._send(self._groups(texts(), set()), bar.update)
            if self._failed and not self._n_usable:
                raise self._give_up()
        except (OSError, ValueError) as error:
            if not self._n_usable:
                raise
            kept = "The replies so far are kept, and will not be asked for again."
            kind = OSError if isinstance(error, OSError) else ValueError
            raise kind(f"{error}\n{kept}") from None
        finally:
            self.bill.seconds += time.perf_counter() - started
            if (bill := self.bill).n_requests:
                show(
                    f"The LLM took {_count(bill.n_requests, 'request')}, with "
                    f"{'about ' * bill.is_guessed}{bill.sent:,} tokens in and "
                    f"{bill.received:,} out."
                )

    def _announce(self, texts: Texts) -> int:
        n_requests = n_new = n_tokens = 0
        seen: set[str] = set()
        for group in self._groups(texts(), seen, is_survey=True):
            n_requests, n_new = n_requests + 1, n_new + len(group)
            n_tokens += sum(map(count_tokens, group))
        if n_old := len(seen) - n_new:
            show(f"{self._cache.path} has the replies for {_count(n_old, 'passage')}.")
        if not n_requests:
            return 0
        opening = sum(count_tokens(message["content"]) for message in self._prompt.opening)
        if opening > _LONG_PROMPT:
            warnings.warn(
                f"The prompt has about {opening:,} tokens, and a server may cut it without a word. "
                "Ollama does at 4,000, unless its context is raised.",
                stacklevel=1,
            )
        few, many = (_rounded(n_tokens * rate + 4 * n_new) for rate in _REPLY_TOKENS)
        show(
            f"{_count(n_new, 'passage')} will go to {quote(self._llm.model)} at {self._client.url}",
            f"That takes {_count(n_requests, 'request')}, with about "
            f"{_rounded(n_requests * opening + n_tokens + 4 * n_new)} tokens in and {few} to "
            f"{many} out, besides any reasoning.",
            f"The replies are kept in {self._cache.path}",
        )
        return n_requests

    def _groups(
        self, texts: Iterable[str], seen: set[str], *, is_survey: bool = False
    ) -> Iterator[list[str]]:
        """Group the passages that have no answer, each once. seen: Gets the keys of all."""
        group: list[str] = []
        n_words = 0
        for text in texts:
            if (key := self._key(text)) in seen:
                continue
            seen.add(key)
            if (answer := self._cache.get(key)) is not None:
                self._n_usable += is_survey and not isinstance(answer, str)
                continue
            n_words += (own := count_words(text))
            if group and (len(group) == self._llm.batch or n_words > _REQUEST_WORDS):
                yield group
                group, n_words = [], own
            group.append(text)
        if group:
            yield group

    def _send(self, groups: Iterator[list[str]], advance: Callable[[], object]) -> None:
        """After a failure, await the replies that are being paid for. Ctrl-C awaits none."""
        done: SimpleQueue[_Asked | Exception] = SimpleQueue()
        n_open, failure, stop = 0, None, Event()

        def work(texts: list[str]) -> None:
            try:
                done.put(self._ask(texts, stop))
            except Exception as error:
                done.put(error)

        try:
            while True:
                has_room = n_open < (self._llm.requests if self._client.is_working else 1)
                if has_room and not (failure or self._is_hopeless) and (group := next(groups, [])):
                    Thread(target=work, args=[group], daemon=True).start()
                    n_open += 1
                    continue
                if not n_open:
                    break
                result, n_open = done.get(), n_open - 1
                if isinstance(result, Exception):
                    failure = failure or result
                    stop.set()
                else:
                    self._record(result)
                    advance()
        finally:
            stop.set()
        if self._is_hopeless:
            raise self._give_up()
        if failure:
            raise failure

    def _ask(self, texts: list[str], stop: Event) -> _Asked:
        form = self._prompt.response_format(texts)
        reply = self._client.ask(self._prompt.messages(texts), form, stop)
        answers: list[Answer] = [reply.problem] * len(texts)
        if not reply.problem:
            answers = self._checked(texts, read_reply(reply.content, len(texts)))
        keys = list(map(self._key, texts))
        is_retry = all(map(self._cache.was_tried, keys))
        self._cache.put(dict(zip(keys, answers, strict=True)), is_error=reply.is_error)
        return _Asked(texts, reply, answers, is_retry)

    def _checked(self, texts: list[str], answers: list[Answer]) -> list[Answer]:
        """If one list does not fit its passage, the empty ones may be misplaced too."""
        problems = list(map(self._problem, texts, answers))
        doubt: Answer = "was wrong about another passage of its request" if any(problems) else []
        return [own or answer or doubt for own, answer in zip(problems, answers, strict=True)]

    def _problem(self, text: str, answer: Answer) -> str:
        if isinstance(answer, str):
            return ""
        if len(answer) >= most_mentions(text):
            return "kept repeating itself"
        return align(text, answer, self._prompt.labels).problem

    def _record(self, asked: _Asked) -> None:
        texts, reply, answers, is_retry = asked
        bill, prompt = self.bill, "".join(x["content"] for x in self._prompt.messages(texts))
        guess = (0, 0) if reply.is_error else (count_tokens(prompt), count_tokens(reply.content))
        sent, received = reply.tokens or guess
        bill.is_guessed |= not (reply.tokens or reply.is_error)
        bill.sent, bill.received = bill.sent + sent, bill.received + received
        bill.n_requests += 1
        bill.n_words += sum(map(count_words, texts))
        self._skimming.add(texts, answers)
        if n_usable := sum(not isinstance(answer, str) for answer in answers):
            self._n_usable += n_usable
            del self._failed[:_FORGIVEN]
        elif not (is_retry and self._n_usable):
            self._failed.append(asked)

    @property
    def _is_hopeless(self) -> bool:
        """A model that has worked may refuse one long document, and go on working."""
        n_errors = sum(asked.reply.is_error for asked in self._failed)
        most = _MOST_FAILED_LATER if self._n_usable >= _PROOF else _MOST_FAILED
        return len(self._failed) >= most or n_errors >= _MOST_FAILED or self._skimming.is_evident

    def _give_up(self) -> ValueError:
        """The fault is not with these passages, so a later run asks for them again."""
        self._cache.forget(self._key(text) for asked in self._failed for text in asked.texts)
        if self._skimming.is_evident:
            self._cache.forget(map(self._key, self._skimming.texts))
            self._n_usable = 0
            return ValueError(
                f"{quote(self._llm.model)} marks the first passage of a request, and hardly any "
                "of the others. Give --llm-batch 1, or try a larger model."
            )
        _, reply, answers, _ = self._failed[-1]
        advice = "Try a larger model, or --llm-batch 1."
        if reply.is_error:
            advice = "Check --llm, --llm-url and the server's log."
        elif "cut off" in reply.problem:
            advice = "Raise --llm-max-tokens or the server's context, or try another model."
        return ValueError(
            f"{quote(self._llm.model)} gave no usable reply to "
            f"{_count(len(self._failed), 'request')}. The last {answers[0]}: "
            f"{quote(reply.content, 300)}. {advice}"
        )

    def _key(self, text: str) -> str:
        """A passage's answer holds whichever others were asked about beside it."""
        digest = self._question.copy()
        digest.update(text.encode())
        return digest.hexdigest()[:32]


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _rounded(number: float) -> str:
    return f"{float(f'{number:.2g}'):,.0f}"
