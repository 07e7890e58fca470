"""The kinds of layout. Each makes no copy of a sentence that does not suit it."""

import random
from collections.abc import Callable, Iterator
from functools import reduce
from typing import NamedTuple

from spacy.lang.lex_attrs import is_punct

from ...core.entities import Entity
from ...core.scripts import UNSPACED
from .snippets import Snippet, plain
from .stock import Stock

_LONGEST_SENTENCE = 40  # a longer one would teach no more, and take longer


def lower(sentence: Snippet, stock: Stock) -> Iterator[Snippet]:
    has_case = sentence.text != sentence.text.lower()
    if has_case and len(sentence.words) <= _LONGEST_SENTENCE and stock.names_in(sentence):
        yield _lowered(sentence if random.random() < 0.5 else _unstopped(sentence))


def names(sentence: Snippet, stock: Stock) -> Iterator[Snippet]:
    """A name alone. Other words alone teach that not everything which stands so is a name."""
    if own := stock.names_in(sentence):
        for snippet in stock.name(random.choice(own).label), stock.other():
            yield _lowered(snippet) if random.random() < 0.3 else snippet


def queries(sentence: Snippet, stock: Stock) -> Iterator[Snippet]:
    if own := _outer_names(sentence, stock):
        name = random.choice(own)
        query = _unstopped(_round(sentence, name, stock.name(name.label)))
        yield _lowered(query) if random.random() < 0.7 else query


def lines(sentence: Snippet, stock: Stock) -> Iterator[Snippet]:
    """Names and other words, on the lines of a list or in the cells of a row."""
    if not (own := stock.names_in(sentence)):
        return
    items = [
        stock.name(random.choice(own).label) if random.random() < 0.6 else stock.other()
        for _ in range(random.randint(2, 7))
    ]
    if (gap := random.choice("\n\n\t|" if len(items) > 2 else "\n")) == "|":
        yield reduce(lambda row, x: row.then(" ", plain("|")).then(" ", x), items)
        return
    if gap == "\n" and random.random() < 0.4:
        items[0] = stock.other().then("", plain(random.choice(":,")))
    if gap == "\n" and random.random() < 0.5 and len(sentence.words) <= _LONGEST_SENTENCE:
        items.append(sentence)
    yield reduce(lambda text, x: text.then(gap, x), items)


def series(sentence: Snippet, stock: Stock) -> Iterator[Snippet]:
    """Several names in the place of one, parted by commas, and perhaps with initials."""
    if not (own := _outer_names(sentence, stock)):
        return
    name = random.choice(own)
    items = [stock.name(name.label) for _ in range(random.randint(3, 8))]
    if name.label in stock.shortened and random.random() < 0.6:
        items = [_with_initial(x, stock.name(name.label).words[0]) for x in items]
    comma, gap = ("\u3001", "") if UNSPACED.match(sentence.words[name.start]) else (",", " ")
    listed = reduce(lambda text, x: text.then("", plain(comma)).then(gap, x), items)
    yield _round(sentence, name, listed)


def alone(sentence: Snippet, _: Stock) -> Iterator[Snippet]:
    if sentence.has_neighbours:
        yield sentence


class Kind(NamedTuple):
    """share: That of the sentences which are offered to `make`.

    most_words: Those of all its copies, as a share of the corpus's.
    """

    share: float
    make: Callable[[Snippet, Stock], Iterator[Snippet]]
    most_words: float = 0.02


KINDS = {
    "lower": Kind(0.08, lower),
    "names": Kind(0.2, names, 0.01),
    "queries": Kind(0.3, queries, 0.015),
    "lines": Kind(0.08, lines),
    "series": Kind(0.08, series, 0.015),
    "alone": Kind(0.15, alone, 0.15),
}


def _outer_names(sentence: Snippet, stock: Stock) -> list[Entity]:
    own = stock.names_in(sentence)
    return [x for x in own if not any(y.holds(x) and y.size > x.size for _, y in sentence.gold)]


def _round(sentence: Snippet, name: Entity, other: Snippet) -> Snippet:
    """Take a few words round a name, and put others in its place."""
    size, before, after = len(sentence.words), random.randint(1, 5), random.choice((0, 0, 1, 2, 4))
    start = next(filter(sentence.is_clear, range(max(name.start - before, 0), -1, -1)))
    end = next(filter(sentence.is_clear, range(min(name.end + after, size), size + 1)))
    return sentence.between(start, end).replaced(name.start - start, name.end - start, other)


def _lowered(snippet: Snippet) -> Snippet:
    return snippet._replace(words=list(map(str.lower, snippet.words)))


def _unstopped(snippet: Snippet) -> Snippet:
    end, least = len(snippet.words), max((x.end for _, x in snippet.gold), default=1)
    while end > least and is_punct(snippet.words[end - 1]):
        end -= 1
    return snippet.between(0, end)


def _with_initial(name: Snippet, first: str) -> Snippet:
    """Put an initial before the last word, if the name is one entity of plain capitalised words."""
    is_one = all(x.size == len(name.words) <= 3 for _, x in name.gold) and all(name.gaps[1:])
    if not (is_one and all(word.istitle() and word.isalpha() for word in name.words)):
        return name
    gold = [(key, x._replace(end=2)) for key, x in name.gold]
    return plain(f"{first[0]}.", name.words[-1])._replace(gold=gold)
