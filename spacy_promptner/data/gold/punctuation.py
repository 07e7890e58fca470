"""Tokens that were split at spaces alone, so that a tag on a word takes its punctuation along."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple

from spacy.lang.en.tokenizer_exceptions import TOKENIZER_EXCEPTIONS

from ..log import quote
from ..records import Mention, Record
from ..source import Source

_PAIRS = ["()", "[]", "{}", '""', "\u201c\u201d", "\u201e\u201c", "\u00ab\u00bb", "\u00bb\u00ab"]
_SINGLE_QUOTES = ["''", "\u2018\u2019"]  # which are apostrophes too
_STOPS = ",.;:!?\u2026"
_FIRST = "".join(pair[0] for pair in _PAIRS) + "\u00bf\u00a1"
_LAST = "".join(pair[1] for pair in _PAIRS) + _STOPS
_MARK = re.compile(r"\.+|.")
_INITIALS = re.compile(r"(?:[^\W\d_]{1,2}\.){2,}|[^\W\d_]\.")
_ABBREVIATIONS = {word for word in TOKENIZER_EXCEPTIONS if word.endswith(".")}
_WORDS_PER_STOP = 50  # prose has a comma or a full stop after about every tenth word
_FEWEST_ENDINGS = 3  # different untagged words with a full stop
_LEAST_SURE = 0.2  # of the commas and stops on words, for the others to be no abbreviations'
_LONGEST_WORD = 200


class _Word(NamedTuple):
    """goes_on: Whether its sentence seems to, so that a stop on it is an abbreviation's."""

    text: str
    is_tagged: bool
    is_inner: bool  # in an entity, but not at its end
    is_last: bool
    goes_on: bool


def detach_punctuation(
    records: list[Record], source: Source, *, to_find_sentences: bool = False
) -> list[Record]:
    """Make tokens of the punctuation on words, if the file has it there and an entity holds some.

    to_find_sentences: Do so even if no entity holds any.
    """
    tokenised = [record for record in records if record.text is None]
    sentences = [record.words or [] for record in tokenised]
    is_cased = any(word != word.lower() for words in sentences for word in words)
    abbreviations = {*_ABBREVIATIONS, *map(str.upper if is_cased else str.lower, _ABBREVIATIONS)}
    if not (n_glued := _count_glued(sentences, abbreviations)):
        return records
    in_context = [word for record in tokenised for word in _in_context(record, is_cased)]
    abbreviations |= _find_abbreviations(in_context)
    if _count_sure(in_context, abbreviations) < _LEAST_SURE * n_glued:
        return records
    results = [(x, []) if x.text is not None else _detach(x, abbreviations) for x in records]
    trimmed = [place for _, places in results for place in places]
    for place in trimmed:
        source.note(place, "entities with punctuation at an edge, which was cut")
    return [record for record, _ in results] if trimmed or to_find_sentences else records


def _count_glued(sentences: Sequence[list[str]], abbreviations: set[str]) -> int:
    """Count the commas and full stops on words. Give 0 if prose has more, or most stand alone."""
    n_alone = n_glued = 0
    for word in (word for words in sentences for word in words if word.endswith((",", "."))):
        n_alone += len(word) == 1
        n_glued += any(map(str.isalnum, word)) and not _is_abbreviation(word, abbreviations)
    is_usual = n_glued > n_alone and _WORDS_PER_STOP * n_glued >= sum(map(len, sentences))
    return n_glued if is_usual else 0


def _count_sure(words: Sequence[_Word], abbreviations: set[str]) -> int:
    """Count the commas and full stops that neither a name nor an abbreviation explains."""
    n_commas, n_last, inner, last = 0, 0, set[str](), set[str]()
    for word in (word for word in words if any(map(str.isalnum, word.text))):
        n_commas += word.text.endswith(",") and not word.is_inner
        is_explained = word.is_tagged or word.goes_on or _is_abbreviation(word.text, abbreviations)
        if word.text.endswith(".") and not is_explained:
            (last if word.is_last else inner).add(word.text)
            n_last += word.is_last
    # Within a text, the same word with a stop again and again may be an abbreviation.
    return n_commas + (n_last + len(inner) if len(inner | last) >= _FEWEST_ENDINGS else 0)


def _in_context(record: Record, is_cased: bool) -> Iterator[_Word]:
    words, starts, ends = record.words or [], Counter[int](), Counter[int]()
    for start, end in (part for x in record.entities for part in Mention(*x).bounds):
        starts[start] += 1
        ends[end - 1] += 1
    depth = 0
    for i, (word, following) in enumerate(pairwise([*words, ""])):
        is_tagged = depth + starts[i] > 0
        depth += starts[i] - ends[i]
        goes_on = depth > 0 or following[:1].isdigit() or (is_cased and following.islower())
        yield _Word(word, is_tagged, depth > 0, not following, goes_on)


def _is_abbreviation(word: str, known: set[str]) -> bool:
    return word in known or bool(_INITIALS.fullmatch(word))


def _find_abbreviations(words: Sequence[_Word]) -> set[str]:
    """Find the words that have a full stop in mid-sentence, more often than they lack one."""
    lead: Counter[str] = Counter()
    for word in words:
        bare = word.text.lstrip(_FIRST).rstrip(",;:")
        if not bare.endswith("."):
            lead[f"{bare}."] -= 1
        elif word.goes_on or not word.text.endswith("."):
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
