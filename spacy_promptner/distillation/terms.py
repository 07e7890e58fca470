"""A term list as a teacher. It is incomplete, so it also says where it may have missed a term."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from spacy.matcher import Matcher, PhraseMatcher
from spacy.tokens import Doc, Token

from ..core.decoding import outermost
from ..core.entities import Entity
from ..data.gold.limits import tokenizer_problem
from ..data.term_lists import read_terms
from ..preprocess.surface import letter_case
from .interface import Labelled
from .passages import draw, plain_tokenizer

_SAMPLE = 4_000  # passages
_COMMON = 5e-4  # a list that lacks a word with this share of the text lacks it on purpose
_RARE = 2e-5
_COVERAGE = 0.1  # a kind of word that is matched this often is taken to hold only entities

Kind = tuple[int, bool]


class TermTeacher:
    """Words are of one kind if they have the same letter case, and are both rare or both not.

    The more often the list matches a kind, the more of its other words are left undecided.
    """

    def __init__(self, path: Path, lang: str, sample: Iterator[str]) -> None:
        terms, self._nlp = read_terms(path), plain_tokenizer(lang)
        vocab = self._nlp.vocab
        exact, lower, tokens = PhraseMatcher(vocab), PhraseMatcher(vocab, "LOWER"), Matcher(vocab)
        for term in terms:
            try:
                if not isinstance(term.pattern, str):
                    tokens.add(term.label, [term.pattern])
                elif problem := tokenizer_problem(term.pattern):
                    raise ValueError(f"the term is past a limit, with {problem}")
                elif term.is_exact:
                    exact.add(term.label, [self._nlp.tokenizer(term.pattern)])
                elif term.pattern.islower():
                    lower.add(term.label, [self._nlp.tokenizer(term.pattern)])
                else:  # as it is typed, or as in a headline
                    forms = {term.pattern, term.pattern.upper()}
                    exact.add(term.label, list(map(self._nlp.tokenizer, forms)))
            except ValueError as error:
                raise ValueError(f"{path}, {term.place}: {error}") from error
        self._matchers = [matcher for matcher in (exact, lower, tokens) if len(matcher)]
        self.labels = sorted({term.label for term in terms})
        self._counts: Counter[str] = Counter()
        matched: Counter[str] = Counter()
        for doc in map(self._nlp.tokenizer, islice(sample, _SAMPLE)):
            self._counts.update(token.text for token in doc)
            matched.update(x.text for start, end in self._match(doc) for x in doc[start:end])
        self._total = self._counts.total()
        totals: dict[Kind | None, Counter[str]] = defaultdict(Counter)
        for word, count in self._counts.items():
            totals[self._kind(word)].update(all=count, matched=matched[word])
        self._rates = {kind: n["matched"] / n["all"] for kind, n in totals.items() if kind}

    def label(self, texts: Sequence[str]) -> list[Labelled]:
        with self._nlp.memory_zone():
            return [self._label(self._nlp.tokenizer(text)) for text in texts]

    def _label(self, doc: Doc) -> Labelled:
        matches = self._match(doc)
        inside = {i for start, end in matches for i in range(start, end)}
        unsure = {x.i for x in doc if x.i not in inside and self._may_be_entity(x)}
        entities, doubted = [], set(unsure)
        scores: dict[Entity, float] = {}
        for (start, end), labels in matches.items():
            span = doc[start:end]
            own = [Entity(span.start_char, span.end_char, label) for label in sorted(labels)]
            entities.append(own[0])
            if start - 1 in unsure or end in unsure:  # it may be only part of a name
                doubted.update(range(start, end))
            else:
                scores |= dict.fromkeys(own, 1 / len(own))
        stretches = [(doc[i].idx, doc[i].idx + len(doc[i])) for i in sorted(doubted)]
        return Labelled(entities, scores, stretches)

    def _match(self, doc: Doc) -> dict[tuple[int, int], set[str]]:
        """Give the labels of each match. Of those that overlap, the longest wins."""
        labels: dict[tuple[int, int], set[str]] = defaultdict(set)
        for label, start, end in (match for matcher in self._matchers for match in matcher(doc)):
            labels[start, end].add(doc.vocab.strings[label])
        return {x[:2]: labels[x[:2]] for x in outermost(Entity(*span, "") for span in labels)}

    def _kind(self, word: str) -> Kind | None:
        """Punctuation, numbers, common words and capitals on a plain word have no kind."""
        count = self._counts[word]
        is_plain = word != word.lower() and self._counts[word.lower()] >= max(count, 1)
        if is_plain or count > max(_COMMON * self._total, 20) or not any(map(str.isalpha, word)):
            return None
        return letter_case(word), count <= max(_RARE * self._total, 2)

    def _may_be_entity(self, token: Token) -> bool:
        kind = self._kind(token.text)
        return bool(kind) and draw(token.text, "unsure") * _COVERAGE < self._rates.get(kind, 0)  # type: ignore[arg-type]
