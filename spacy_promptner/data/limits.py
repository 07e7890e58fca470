"""Text that spaCy's tokenizer would take too long over.

It takes the symbols off a word's ends one by one, and searches the whole word for each. Its
pattern for URLs reads the rest of a word again from each colon, and with it each host after an @.
"""

import re
from collections import Counter

MAX_UNBROKEN = 100_000
MAX_MARKS = 1_000
_LONG_WORD = 300  # characters; a shorter word takes a bounded time for each of them
_MAX_WORK, _WORK_PER_CHARACTER = 2_000_000, 100  # in characters searched for a symbol
_MARKS = re.compile(r"(?:['\u2019][sS]|(?:US|[AC])\$|[^\w\s]|_)++")
_HOST = re.compile(r"@[\w.\u00a1-\uffff-]*")
_DOTS = re.compile(r"\.{10,}")


def tokenizer_problem(text: str) -> str | None:
    """Say what the text has too much of, and what to do. It follows the words "It has"."""
    words = Counter(word for word in text.split() if len(word) > _LONG_WORD)
    if any(len(word) > MAX_UNBROKEN for word in words):
        return f"over {MAX_UNBROKEN:,} characters without whitespace. Break them up."
    on_ends = on_colons = 0
    for word, count in words.items():  # the tokenizer does not always remember a word
        runs = [run.span() for run in _MARKS.finditer(word)]
        if any(end - start > MAX_MARKS for start, end in runs):
            return f"over {MAX_MARKS:,} symbols in a row. Remove some."
        n_marks = sum(end - start for start, end in runs if start == 0 or end == len(word))
        dots = sum(len(run) ** 2 for run in _DOTS.findall(word)) // 100
        on_ends += count * n_marks * (len(word) + dots)
        hosts = sum(map(len, _HOST.findall(word)))
        on_colons += count * word.count(":") * (len(word) + 5 * hosts) // 10
    if on_ends + on_colons <= _MAX_WORK + _WORK_PER_CHARACTER * len(text):
        return None
    if on_ends > on_colons:
        return "too many long runs of symbols at the ends of words. Remove some."
    word = max(words, key=lambda word: word.count(":") * len(word))
    return (
        f"too many colons in long words: one has {word.count(':'):,} in {len(word):,} characters. "
        "Break such words up with spaces. Any word may have 150."
    )
