"""Text that spaCy's tokenizer would take too long over.

It takes the symbols off a word's ends one by one, and searches the whole word for each.
"""

import re

MAX_UNBROKEN = 100_000
MAX_MARKS = 1_000
_MAX_WORK, _WORK_PER_CHARACTER = 2_000_000, 100  # symbols taken off, times their word's length
_MARKS = re.compile(r"(?:['\u2019][sS]|(?:US|[AC])\$|[^\w\s]|_){30,}+")


def tokenizer_problem(text: str) -> str | None:
    """Say what the text has too much of, and what to do. It follows the words "It has"."""
    if len(text) > MAX_UNBROKEN and max(map(len, text.split()), default=0) > MAX_UNBROKEN:
        return f"over {MAX_UNBROKEN:,} characters without whitespace. Break them up."
    work = 0
    for word in set(text.split()) if _MARKS.search(text) else ():
        for run in _MARKS.finditer(word):
            if len(run[0]) > MAX_MARKS:
                return f"over {MAX_MARKS:,} symbols in a row. Remove some."
            work += len(run[0]) * len(word) * (run.start() == 0 or run.end() == len(word))
    if work > _MAX_WORK + _WORK_PER_CHARACTER * len(text):
        return "too many long runs of symbols at the ends of words. Remove some."
    return None
