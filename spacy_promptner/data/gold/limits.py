"""Text that spaCy's tokenizer would take too long over.

It takes the symbols off a word's ends one by one, and searches the whole word for each. Its
pattern for URLs reads the rest of a word again from each colon, and with it each host after an @.
"""

import re
from collections import Counter
from collections.abc import Sequence

MAX_UNBROKEN = 100_000
MAX_MARKS = 1_000
_LONG_WORD = 300  # characters; a shorter word takes a bounded time for each of them
_MAX_WORK, _WORK_PER_CHARACTER = 2_000_000, 100  # in characters searched for a symbol
_MAX_CORPUS_WORK = 10_000_000
_MARKS = re.compile(r"(?:['\u2019][sS]|(?:US|[AC])\$|[^\w\s]|_)++")
_HOST = re.compile(r"@[\w.\u00a1-\uffff-]*")
_DOTS = re.compile(r"\.{10,}")


def tokenizer_problem(text: str) -> str | None:
    """Say what the text has too much of, and what to do. It follows the words "It has"."""
    if len(text) <= _LONG_WORD:
        return None
    words = _long_words(text)
    if any(len(word) > MAX_UNBROKEN for word in words):
        return f"over {MAX_UNBROKEN:,} characters without whitespace. Break them up."
    if any(len(run) > MAX_MARKS for word in words for run in _MARKS.findall(word)):
        return f"over {MAX_MARKS:,} symbols in a row. Remove some."
    found = _too_slow(words, _MAX_WORK + _WORK_PER_CHARACTER * len(text))
    return found and found[1]


def corpus_problem(texts: Sequence[str]) -> tuple[int, str] | None:
    """The same for many texts that are each within the limits. It also indexes the worst one."""
    words = Counter(word for text in texts for word in _long_words(text).elements())
    if found := _too_slow(words, _MAX_CORPUS_WORK + _WORK_PER_CHARACTER * sum(map(len, texts))):
        i = next(i for i, text in enumerate(texts) if found[0] in text)
        return i, tokenizer_problem(texts[i]) or found[1]
    return None


def _long_words(text: str) -> Counter[str]:
    return Counter(word for word in text.split() if len(word) > _LONG_WORD)


def _too_slow(words: Counter[str], most: int) -> tuple[str, str] | None:
    """Give the slowest word and its problem. Each repeat counts: the tokenizer may not cache it."""
    work = {word: (_on_ends(word), _on_colons(word)) for word in words}
    if sum(count * sum(work[word]) for word, count in words.items()) <= most:
        return None
    word = max(words, key=lambda word: sum(work[word]))
    if work[word][0] > work[word][1]:
        return word, "too many long runs of symbols at the ends of words. Remove some."
    return word, (
        f"too many colons in long words: one has {word.count(':'):,} in {len(word):,} characters. "
        "Break such words up with spaces. Any word may have 150."
    )


def _on_ends(word: str) -> int:
    runs = (run for run in _MARKS.finditer(word) if run.start() == 0 or run.end() == len(word))
    dots = sum(len(run) ** 2 for run in _DOTS.findall(word)) // 100
    return sum(len(run[0]) for run in runs) * (len(word) + dots)


def _on_colons(word: str) -> int:
    return word.count(":") * (len(word) + 5 * sum(map(len, _HOST.findall(word)))) // 10
