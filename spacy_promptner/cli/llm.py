"""The flags that name an LLM, which a command takes as the keywords of its function."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ..distillation.llm.options import CACHE, LLM, LlmKeywords
from .flags import Command, with_flags

NO_LLM: LlmKeywords = {}
_FLAGS: dict[str, tuple[type, str, str | bool]] = {
    "llm": (str, "A language model that reads label descriptions in a YAML file.", False),
    "llm_url": (str, "Its OpenAI-compatible server. Text is sent there.", "OPENAI_BASE_URL"),
    "llm_examples": (Path, "Gold data, of which it is shown a few sentences.", False),
    "llm_cache": (Path, "The folder for its replies.", f"{CACHE} beside the YAML file"),
    "llm_requests": (int, "How many may be under way at once.", str(LLM.requests)),
    "llm_batch": (int, "The most passages in a request.", str(LLM.batch)),
    "llm_max_tokens": (int, "The most in a reply, with any reasoning.", str(LLM.max_tokens)),
    "llm_timeout": (float, "Seconds to wait for a reply.", str(LLM.timeout)),
}


def asks_llm(command: Command) -> Command:
    """Show typer these flags in the place of a command's `asking` parameter."""
    flags = {
        name: Annotated[kind | None, Option(help=text, show_default=default, rich_help_panel="LLM")]
        for name, (kind, text, default) in _FLAGS.items()
    }
    return with_flags(command, "asking", flags, dict)
