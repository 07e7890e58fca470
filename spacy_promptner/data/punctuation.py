"""Tokens that were split at spaces alone, so that a tag on a word takes its punctuation along."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from spacy.lang.en.tokenizer_exceptions import TOKENIZER_EXCEPTIONS

from .log import quote
from .records import Mention, Record
from .source import Source

_PAIRS = ["()", "[]", "{}", '""', "\u201c\u201d", "\u201e\u201c", "\u00ab\u00bb", "\u00bb\u00ab"]
_SINGLE_QUOTES = ["''", "\u2018\u2019"]  # which are apostrophes too
_STOPS = ",.;:!?\u2026"
_FIRST = "".join(pair[0] for pair in _PAIRS) + "\u00bf\u00a1"
_LAST = "".join(pair[1] for pair in _PAIRS) + _STOPS
_MARK = re.compile(r"\.+|.")
_INITIALS = re.compile(r"(?:[^\W\d_]{1,2}\.){2,}|[^\W\d_]\.")
_ABBREVIATIONS = {word for word in TOKENIZER_EXCEPTIONS if word.endswith(".")}
_WORDS_PER_STOP = 50  # prose has a comma or a full stop after about every tenth word
_LONGEST_WORD = 200


def detach_punctuation(
    records: list[Record], source: Source, *, to_find_sentences: bool = False
) -> list[Record]:
    """Make tokens of the punctuation on words, if the file has it there and an entity holds some.

    to_find_sentences: Do so even if no entity holds any.
    """
    sentences = [record.words or [] for record in records if record.text is None]
    is_cased = any(word != word.lower() for words in sentences for word in words)
    abbreviations = {*_ABBREVIATIONS, *map(str.upper if is_cased else str.lower, _ABBREVIATIONS)}
    if not _has_glued_stops(sentences, abbreviations):
        return records
    abbreviations |= _find_abbreviations(sentences, is_cased)
    results = [(x, []) if x.text is not None else _detach(x, abbreviations) for x in records]
    trimmed = [place for _, places in results for place in places]
    for place in trimmed:
        source.note(place, "entities with punctuation at an edge, which was cut")
    return [record for record, _ in results] if trimmed or to_find_sentences else records


def _has_glued_stops(sentences: Sequence[list[str]], abbreviations: set[str]) -> bool:
    """Whether commas and full stops are about as common as in prose, and mostly on words."""
    n_alone = n_glued = 0
    for word in (word for words in sentences for word in words if word.endswith((",", "."))):
        n_alone += len(word) == 1
        n_glued += any(map(str.isalnum, word)) and not _is_abbreviation(word, abbreviations)
    return n_glued > n_alone and _WORDS_PER_STOP * n_glued >= sum(map(len, sentences))


def _is_abbreviation(word: str, known: set[str]) -> bool:
    return word in known or bool(_INITIALS.fullmatch(word))


def _find_abbreviations(sentences: Sequence[list[str]], is_cased: bool) -> set[str]:
    """Find the words that have a full stop in mid-sentence, more often than they lack one."""
    lead: Counter[str] = Counter()
    for word, following in (pair for words in sentences for pair in pairwise([*words, ""])):
        bare = word.lstrip(_FIRST).rstrip(",;:")
        if not bare.endswith("."):
            lead[f"{bare}."] -= 1
        elif not word.endswith(".") or (is_cased and following.islower()):
            lead[bare] += 1
    return {word for word, n in lead.items() if n > 0 and word[-2:-1].isalpha()}


def _detach(record: Record, abbreviations: set[str]) -> tuple[Record, list[str]]:
    """RETURNS: The record with its new tokens, and the place of each entity that was trimmed."""
    words, mentions = record.words or [], [Mention(*entity) for entity in record.entities]
    if not all(0 <= start < end <= len(words) for x in mentions for start, end in x.bounds):
        return record, []  # `align` reports those
    pairs = _PAIRS + [pair for pair in _SINGLE_QUOTES if _is_quoted(words, pair)]
    split = [_split(*both, pairs, abbreviations) for both in pairwise([*words, ""])]
    tokens = [token for before, word, after in split for token in (*before, word, *after)]
    sizes = [len(before) + 1 + len(after) for before, _, after in split]
    starts = [0, *accumulate(sizes)]

    def trim(start: int, end: int) -> tuple[int, int]:
        """Keep a bracket or a quote whose partner is in the entity."""
        first, last = starts[start] + len(split[start][0]), starts[end] - len(split[end - 1][2])
        while last < starts[end] and _lacks(tokens[first:last], tokens[last], 1, pairs):
            last += 1
        while first > starts[start] and _lacks(tokens[first:last], tokens[first - 1], 0, pairs):
            first -= 1
        return first, last

    entities, trimmed = [], []
    for mention in mentions:
        entities.append(new := mention.moved(trim)._replace(text=None))
        if new.bounds != tuple((starts[start], starts[end]) for start, end in mention.bounds):
            place = record.word_places[mention.start] if record.word_places else record.place
            trimmed.append(f"{place}: {quote(' '.join(words[mention.start : mention.end]))}")
    places = [x for x, n in zip(record.word_places or (), sizes, strict=False) for _ in range(n)]
    return replace(record, words=tokens, entities=entities, word_places=places or None), trimmed


def _is_quoted(words: list[str], pair: str) -> bool:
    is_opened = any(word.lstrip(_FIRST).startswith(pair[0]) for word in words)
    return is_opened and any(word.rstrip(_LAST).endswith(pair[1]) for word in words)


def _split(
    word: str, following: str, pairs: list[str], abbreviations: set[str]
) -> tuple[list[str], str, list[str]]:
    """Give the marks before a word, the word itself, and the marks after it."""
    if word.isalnum() or len(word) > _LONGEST_WORD or not any(map(str.isalnum, word)):
        return [], word, []
    start = len(word) - len(word.lstrip(_FIRST + "".join(pair[0] for pair in pairs)))
    end = len(word.rstrip(_LAST + "".join(pair[1] for pair in pairs)))
    while end < len(word) and _lacks([word[start:end]], word[end], 1, pairs):
        end += 1
    while start and _lacks([word[start:end]], word[start - 1], 0, pairs):
        start -= 1
    longer, rest = word[start : end + 1], word[end + 1 :]
    if longer.endswith("."):
        end += _is_abbreviation(longer, abbreviations) and not rest.startswith(".")
    elif longer.endswith("!"):  # as in a company's name
        end += rest.startswith((",", ".")) or (
            not rest and following.islower() and word[0].isupper()
        )
    return list(word[:start]), word[start:end], _MARK.findall(word[end:])


def _lacks(tokens: list[str], mark: str, side: int, pairs: list[str]) -> bool:
    """Whether the mark is the partner of one in the tokens. Side 0 opens, and 1 closes."""
    for pair in (pair for pair in pairs if pair[side] == mark):
        # Within a word, a single quote is an apostrophe.
        counted = [x for x in tokens if len(x) == 1] if pair in _SINGLE_QUOTES else tokens
        own, partners = map("".join(counted).count, (mark, pair[1 - side]))
        if own % 2 if pair[0] == pair[1] else partners > own:
            return True
    return False
