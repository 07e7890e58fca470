"""Which LLM to ask, where, and how."""

import os
from dataclasses import dataclass, field
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypedDict, TypeGuard
from urllib.parse import urlsplit

CACHE = ".promptner-cache"
_DESCRIPTIONS = (".yaml", ".yml")


class LlmKeywords(TypedDict, total=False):
    """The keywords that name an LLM. `llm` is its model, and `LLM` explains the others."""

    llm: str | None
    llm_url: str | None
    llm_examples: str | os.PathLike[str] | None
    llm_cache: str | os.PathLike[str] | None
    llm_requests: int | None
    llm_batch: int | None
    llm_max_tokens: int | None
    llm_timeout: float | None


@dataclass(frozen=True)
class LLM:
    """A language model on an OpenAI-compatible server. Its key is read from OPENAI_API_KEY.

    model: Its name on the server.
    url: Such as "http://localhost:11434/v1". By default it is OPENAI_BASE_URL, and nothing else.
    examples: Annotated data, of which the prompt shows a few sentences.
    cache: The folder for the replies. By default it is .promptner-cache, beside the descriptions.
    requests: How many may be under way at once.
    batch: The most passages in a request.
    max_tokens: The most in a reply, with any reasoning.
    timeout: Seconds to wait for a reply.
    """

    model: str
    url: str | None = field(default=None, repr=False)  # which may hold a secret
    examples: str | Path | None = None
    cache: str | Path | None = None
    requests: int = 4
    batch: int = 8
    max_tokens: int = 4000
    timeout: float = 600

    def __post_init__(self) -> None:
        if not (isinstance(self.model, str) and self.model.strip()):
            raise ValueError("--llm must be the model's name on the server.")
        for name in ("requests", "batch", "max_tokens", "timeout"):
            value, is_count = getattr(self, name), name != "timeout"
            if not (isinstance(value, Integral if is_count else Real) and 0 < float(value) < 1e9):
                raise ValueError(
                    f"{_flag(f'llm_{name}')} is {value!r:.80}. Give a {'whole ' * is_count}number "
                    "above 0."
                )

    def address(self) -> str:
        url = (os.environ.get("OPENAI_BASE_URL", "") if self.url is None else self.url).strip()
        if not url:
            raise ValueError(
                "No server is named for the LLM, and text is sent to none by default. Give "
                "--llm-url or set OPENAI_BASE_URL. Ollama's is http://localhost:11434/v1."
            )
        try:
            parts = urlsplit(url)
            is_url = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_url = False
        if not is_url or "@" in parts.netloc or parts.query or not url.isprintable():
            raise ValueError(
                f"{'OPENAI_BASE_URL' if self.url is None else '--llm-url'} must be an address such "
                "as http://localhost:11434/v1, with no password and no query. A key belongs in "
                "OPENAI_API_KEY."
            )
        return url.rstrip("/").removesuffix("/chat/completions")

    def cache_folder(self, descriptions: Path) -> Path:
        return Path(self.cache).expanduser() if self.cache else descriptions.parent / CACHE


def take_llm(keywords: Any, model: object) -> LLM | None:
    """Take the `LlmKeywords` out of a function's keywords, and give the LLM that they name.

    model: The function's model or teacher, which with an LLM is the file of descriptions.
    """
    values = {name: keywords.pop(name, None) for name in LlmKeywords.__annotations__}
    given = {name: value for name, value in values.items() if value is not None}
    if "llm" in given and not isinstance(model, str | os.PathLike):
        raise TypeError("With an LLM, the first argument is the path of the labels' YAML file.")
    if "llm" in given:
        return LLM(given.pop("llm"), **{x.removeprefix("llm_"): given[x] for x in given})
    if is_descriptions(model):
        raise ValueError(
            f"{model} describes labels, so it needs a language model to read it. Add --llm MODEL "
            "and --llm-url URL."
        )
    for name in given:
        raise ValueError(f"{_flag(name)} needs a language model. Add --llm MODEL, or remove it.")
    return None


def is_descriptions(model: object) -> TypeGuard[str | os.PathLike[str]]:
    if not isinstance(model, str | os.PathLike):
        return False
    return Path(model).suffix.lower() in _DESCRIPTIONS and not Path(model).is_dir()


def refuse_unused(**options: object) -> None:
    """Refuse those that are given, of some options that mean nothing to an LLM."""
    for name in (name for name, value in options.items() if value):
        raise ValueError(
            f"{_flag(name)} is for a pipeline, and has no effect with --llm. Remove it."
        )


def _flag(keyword: str) -> str:
    return f"--{keyword.replace('_', '-')}"
