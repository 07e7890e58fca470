"""Text that spaCy's tokenizer would take too long over: its time grows with a run's square."""

import re

MAX_UNBROKEN = 100_000
MAX_MARKS = 1_000
_MARKS = re.compile(r"(?:['\u2019][sS]|[^\w\s]|_){100,}+")


def tokenizer_problem(text: str) -> str | None:
    """RETURNS: What the text has too much of, and what to do. It follows the words "It has"."""
    if len(text) > MAX_UNBROKEN and max(map(len, text.split()), default=0) > MAX_UNBROKEN:
        return f"over {MAX_UNBROKEN:,} characters without whitespace. Break them up."
    if any(run.end() - run.start() > MAX_MARKS for run in _MARKS.finditer(text)):
        return f"over {MAX_MARKS:,} symbols in a row. Remove some."
    return None
