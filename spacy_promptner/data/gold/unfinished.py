"""Texts without a span: true negatives, or the part of a project that nobody has reached."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from ..log import Tally, quote
from ..records import Record
from ..source import Sourced

# In finished corpora, texts without a span come in bursts: CoNLL03 has 35 in a row by nature.
_RUN_SHARE, _LONG_RUN, _RUN_CHANCE = 0.2, 200, 1e-3
# Their words that are entities elsewhere stay below these bounds, on the corpora of the tests.
_USUALLY, _ODDS, _LEAST_ODDS, _DENSITY = 0.8, 0.6, 0.18, 0.5
_FEWEST_TEXTS, _MARGIN = 5, 1.3
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+|[.!?:\"\n]")
_SETTLE = (
    "Add --empty skip to leave out the texts without a span, or --empty keep if they hold no "
    "entity. In a config, set `empty` in the corpus's section."
)

Words = dict[str, tuple[bool, bool]]
"""For each word of a text: whether it is in an entity, and is capitalised in mid-sentence."""


def settle_empty(texts: list[Sourced], empty: str | None) -> list[Sourced]:
    """Give the texts to keep. Where `empty` is None and the signs show, it stops."""
    if empty is None:
        _check_whole(texts)
        check_finished(texts)
    if empty != "skip":
        return texts
    kept = []
    for source, record in texts:
        if record.answer and record.answer.is_partial:
            source.lose(record.place, "texts with yes-or-no decisions alone, by --empty skip")
        elif record.entities:
            kept.append(Sourced(source, record))
        else:
            source.lose(record.place, "texts without a span, by --empty skip")
    return kept


def _is_open(record: Record) -> bool:
    """Whether it counts as evidence: an empty text that the tool marks as seen does not."""
    is_seen = record.answer is not None and record.answer.is_seen
    return bool(record.entities) or (not is_seen and bool(record.words or record.text))


def _check_whole(texts: list[Sourced]) -> None:
    for source, record in texts:
        if record.answer and record.answer.is_partial:
            raise source.error(
                record.place,
                "this text has only yes-or-no decisions on single spans, so it may hold other "
                "entities. Add --empty skip to leave such texts out, with those that have no "
                "span, or --empty keep if they hold no other entity.",
            )


def check_finished(texts: list[Sourced]) -> None:
    if found := find_sign(texts):
        (source, record), sign = found
        raise source.error(record.place, f"{sign}. The annotation looks unfinished. {_SETTLE}")


def find_sign(texts: list[Sourced]) -> tuple[Sourced, str] | None:
    """Look for a sign of an unfinished project, and say where it shows and what it is."""
    texts = [text for text in texts if _is_open(text.record)]
    n_empty = sum(not text.record.entities for text in texts)
    if n_empty in (0, len(texts)):
        return None
    groups = groupby(texts, key=lambda text: bool(text.record.entities))
    run = max((list(group) for has_spans, group in groups if not has_spans), key=len)
    if _is_implausible(len(run), n_empty, len(texts)):
        return run[0], f"{len(run):,} texts in a row have no span, from here on"
    if found := _find_unmarked([text.record for text in texts]):
        return texts[found[0]], (
            f"{n_empty:,} of the {len(texts):,} texts have no span, yet they are full of words "
            f"that are entities in the others, such as {found[1]}"
        )
    return None


def _is_implausible(run: int, n_empty: int, n_texts: int) -> bool:
    """Whether a run is large, and would hardly occur if the empty texts were shuffled."""
    if run < min(_RUN_SHARE * n_texts, _LONG_RUN):
        return False
    chance = math.prod((n_empty - i) / (n_texts - i) for i in range(run))
    return (n_texts - n_empty + 1) * chance < _RUN_CHANCE


def _find_unmarked(records: Sequence[Record]) -> tuple[int, Tally] | None:
    """Compare how often the empty texts and the others have words that are usually entities.

    RETURNS: If the empty ones have too many, the first such text and some of the words.
    """
    if sum(not record.entities for record in records) < _FEWEST_TEXTS:
        return None
    uses: Counter[str] = Counter()
    marks: Counter[str] = Counter()
    capitals: set[str] = set()
    for record in records:
        for word, (is_marked, is_capital) in _words(record).items() if record.entities else ():
            uses[word] += 1
            marks[word] += is_marked
            capitals.update([word] * is_capital)
    # A word that no other text has is judged by its letter case, where that tells.
    rare = [marks[word] for word in capitals if uses[word] == 1]
    case_tells = len(rare) >= _FEWEST_TEXTS and sum(rare) >= _USUALLY * len(rare)

    def is_usually_entity(word: str, is_capital: bool, own: int) -> bool:
        """Judge by the other texts. `own` is 1 if the text at hand marks the word."""
        if uses[word] == own:
            return is_capital and case_tells
        # A common word may happen to stand in one long entity.
        return marks[word] - own >= max(_USUALLY * (uses[word] - own), 1 + word.islower())

    # Each is indexed by whether the text has spans.
    n_words, n_hits, n_texts = [0, 0], [0, 0], [0, 0]
    first, examples = None, []
    for i, record in enumerate(records):
        own, words = int(bool(record.entities)), _words(record)
        judged = (word for word, (is_marked, _) in words.items() if is_marked or not own)
        hits = [word for word in judged if is_usually_entity(word, words[word][1], own)]
        n_words[own] += len(words)
        n_hits[own] += len(hits)
        n_texts[own] += bool(hits)
        if hits and not own:
            first = i if first is None else first
            examples.append(max((words[word][1], len(word), word) for word in hits))
    if first is None or n_texts[0] < _FEWEST_TEXTS or not n_texts[1]:
        return None
    odds = n_hits[0] / n_hits[1]
    surely = odds * math.exp(-_MARGIN * math.sqrt(1 / n_texts[0] + 1 / n_texts[1]))
    is_dense = odds >= _LEAST_ODDS and surely * n_words[1] / n_words[0] >= _DENSITY
    shown = Tally()
    for *_, word in sorted(examples, key=lambda example: not example[0]):  # names first
        shown.add(quote(word))
    return (first, shown) if surely >= _ODDS or is_dense else None


def _words(record: Record) -> Words:
    """Split without a tokenizer, which cuts annotated texts at their spans and no others."""
    words, starts = record.words or [], list(range(len(record.words or ())))
    if record.text is not None:
        matches = list(_WORD.finditer(record.text))
        words, starts = [match[0] for match in matches], [match.start() for match in matches]
    marked = bytearray(len(words))
    for start, end, *_ in record.entities:
        first, last = bisect_left(starts, start), bisect_left(starts, end)
        marked[first:last] = b"\1" * (last - first)
    found: Words = {}
    for i, word in enumerate(words):
        if word[:1].isalnum() and word not in found:
            opens = not i or words[i - 1][-1:] in '.!?:"\n'
            found[word] = bool(marked[i]), word[0].isupper() and not (word.isupper() or opens)
    return found
