"""Which answers to a text are rivals, and which are passes over different labels.

A pass shows across the file. A set of labels is held as the bits of a number, so that no two
answers need be compared.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import cache, cached_property, reduce
from operator import or_
from typing import NamedTuple

from ...core.entities import Entity
from ..records import Answer, Record
from ..source import Source

MAX_LABELS = 10_000
_FEWEST_IN_PASS = 5  # texts, for a pass to be believed against other signs
_LEAST_SHARE = 0.25  # of the texts that someone marked twice, for them to be more than revisions
_RARE_SHARE = 0.2  # of a person's answers with spans


class Copy(NamedTuple):
    """One answer to a text. name: The annotator's, or else the file's where there are several."""

    source: Source
    record: Record
    answer: Answer
    name: str | None
    spans: frozenset[Entity]

    @property
    def labels(self) -> set[str]:
        return {span.label for span in self.spans}

    @property
    def is_personal(self) -> bool:
        """Whether a later answer of the same person replaces it."""
        return self.answer.annotator is not None and not self.answer.is_truth

    @property
    def claims(self) -> set[Hashable]:
        """Its labels and the places of its spans. Two answers that share one are rivals."""
        return {*self.labels, *(span.parts for span in self.spans)}


class Passes:
    """What a corpus shows of its passes. Each task is the copies of a text, oldest first.

    are_own: Whether the same person goes through the texts several times, for other labels.
    """

    def __init__(self, tasks: list[list[Copy]]) -> None:
        self._strays = _find_strays(tasks)
        tasks = [list(map(self._without_strays, copies)) for copies in tasks]
        self._marked = [copy for copies in tasks for copy in copies if copy.spans]
        self._n_texts = Counter(x.name for y in tasks for x in y if x.spans or x.answer.is_seen)
        self._lone = 0  # labels that show no pass
        tasks = [[x for x in y if not (x.answer.is_partial or x.answer.is_truth)] for y in tasks]
        self._find_own(tasks)
        self._are_shown = self._find_shown(tasks) or self.are_own

    def split(self, answers: list[Copy]) -> list[list[Copy]]:
        """Group the answers that a chain of rivals joins, each group in the order given."""
        if self._are_shown and all(copy.spans for copy in answers):
            return self._split(answers)
        return [answers] if answers else []

    def set_strays_apart(self, answers: list[Copy]) -> tuple[list[Copy], list[Copy]]:
        """Give the answers as far as they keep to their own pass, and what is left of them."""
        if not self._are_shown:
            return answers, []
        pairs = [(copy, self._without_strays(copy)) for copy in answers]
        strays = [x._replace(spans=x.spans - own.spans) for x, own in pairs if own is not x]
        return [own for x, own in pairs if own.spans or own is x], strays

    def _without_strays(self, copy: Copy) -> Copy:
        strays = self._strays.get(copy.name)
        if not strays or copy.answer.is_truth or strays.isdisjoint(copy.labels):
            return copy
        spans = frozenset(span for span in copy.spans if span.label not in strays)
        return copy._replace(spans=spans)

    def related(self, copy: Copy) -> int:
        """Give the labels that share an answer with one of this one's, anywhere in the corpus."""
        return _union(self._together[label] for label in copy.labels)

    @cached_property
    def by_name(self) -> dict[str | None, int]:
        labels: dict[str | None, int] = defaultdict(int)
        for copy in self._marked:
            labels[copy.name] |= self._own(copy)
        return dict(labels)

    @property
    def every(self) -> int:
        return (1 << len(self._labels)) - 1

    def spell(self, labels: int) -> list[str]:
        return [self._labels[i] for i, bit in enumerate(reversed(f"{labels:b}")) if bit == "1"]

    @cached_property
    def _labels(self) -> list[str]:
        labels = sorted({span.label for copy in self._marked for span in copy.spans})
        if len(labels) > MAX_LABELS:
            raise self._marked[0].source.error(
                "",
                f"the copies of its texts have {len(labels):,} labels, and the limit for merging "
                f"them is {MAX_LABELS:,}. Give each text once, or use fewer labels.",
            )
        return labels

    @cached_property
    def _bits(self) -> dict[str, int]:
        return {label: 1 << i for i, label in enumerate(self._labels)}

    def _own(self, *copies: Copy) -> int:
        return _union(self._bits[label] for copy in copies for label in copy.labels)

    @cached_property
    def _together(self) -> dict[str, int]:
        together = dict(self._bits)
        for copy in self._marked:
            own = self._own(copy)
            for label in copy.labels:
                together[label] |= own
        return together

    def _find_own(self, tasks: list[list[Copy]]) -> None:
        """Look at those who answered a text twice. A pass brings labels that the last lacked."""
        histories = [own for copies in tasks for own in _by_name(copies)]
        firsts = {label for own in histories for label in own[0].labels}
        n_twice = n_apart = n_new = n_emptied = 0
        for own in (own for own in histories if len(own) > 1):
            if not (marked := [copy for copy in own if copy.spans]):
                continue
            first, *others = self._sides(marked).groups()
            n_twice += len(marked) > 1
            n_apart += bool(others)
            n_emptied += own[-1].is_personal and not own[-1].spans
            if others:
                n_new += not _union(map(self.related, first)) & self._own(*others[-1])
            else:
                n_new += not own[0].spans and firsts.isdisjoint(marked[0].labels)
        least = _LEAST_SHARE * n_twice
        # Then a person's answers add up even if some answer has the labels of both.
        self._are_usual = n_apart >= max(_FEWEST_IN_PASS, least)
        self.are_own = self._are_usual or (n_new > 0 and n_new + n_emptied >= max(2, least))

    def _find_shown(self, tasks: list[list[Copy]]) -> bool:
        """Look for two groups of labels that each stand apart from other answers in two texts.

        So do the labels of someone who twice found nothing where others did.
        """
        n_apart: Counter[str] = Counter()
        n_fruitless: Counter[str | None] = Counter()
        divided = []
        for copies in (copies for copies in tasks if len(copies) > 1):
            groups = self._split(marked := [copy for copy in copies if copy.spans])
            divided += [groups] * (len(groups) > 1)
            if len(groups) > 1 or len(marked) < len(copies):
                n_apart.update({label for copy in marked for label in copy.labels})
            if marked:
                n_fruitless.update({x.name for x in copies} - {x.name for x in marked})
        if not divided:
            return False
        shown = _union(self._together[label] for label, n in n_apart.items() if n > 1)
        sparse = (self.by_name.get(name, 0) for name, n in n_fruitless.items() if n > 1)
        shown |= _union(labels for labels in sparse if not labels & shown)
        self._lone = self.every & ~shown
        return any(sum(bool(self._own(*x) & shown) for x in groups) > 1 for groups in divided)

    def _sides(self, answers: list[Copy]) -> "_Groups":
        """Join those that share a label or a span, or a task that nobody is known to share out."""

        def task(copy: Copy) -> Hashable:
            return id(copy.source), copy.record.place

        plain = {
            task(copy)
            for copy in answers
            if copy.answer.annotator is None or self._n_texts[copy.name] < _FEWEST_IN_PASS
        }
        sides, first = _Groups(answers), dict[Hashable, int]()
        for i, copy in enumerate(answers):
            for claim in copy.claims | ({task(copy)} & plain):
                sides.join(first.setdefault(claim, i), i)
        return sides

    def _split(self, answers: list[Copy]) -> list[list[Copy]]:
        sides = self._sides(answers)
        if len(groups := sides.groups()) < 2:
            return groups
        owners = {label: i for i, copy in enumerate(answers) for label in copy.labels}
        held = {sides.root(owners[min(group[0].labels)]): self._own(*group) for group in groups}
        present, given = _union(held.values()), defaultdict[str | None, int](int)
        for i, copy in enumerate(answers) if self._are_usual else ():
            given[copy.name] |= held[sides.root(i)]

        def oppose(i: int, labels: int) -> None:
            while labels := labels & ~held[own := sides.root(i)]:
                other = sides.root(owners[self._labels[labels.bit_length() - 1]])
                held[own] |= held.pop(other)
                sides.join(own, other)

        for i, copy in enumerate(answers):
            by_person = copy.name is not None and not self.are_own
            asked = self.by_name[copy.name] if by_person else self.related(copy)
            oppose(i, asked & present & ~given[copy.name])
        # Passes may nest, but not with labels of one pass, or with a label that shows none.
        for label, others in self._overlaps(answers):
            is_lone = self._bits[label] & self._lone
            oppose(owners[label], others & (-1 if is_lone else self._together[label] | self._lone))
        return sides.groups()

    def _overlaps(self, answers: list[Copy]) -> Iterator[tuple[str, int]]:
        """Yield the label of each span, and those of the spans that are open where it starts."""
        spans = {span for copy in answers for span in copy.spans}
        parts = [(*part, span.label) for span in spans for part in span.parts if part[0] < part[1]]
        edges = [(start, 1, x) for start, _, x in parts] + [(end, -1, x) for _, end, x in parts]
        depths, labels = Counter[str](), 0
        for _, step, label in sorted(edges):
            if step > 0:
                yield label, labels
            depths[label] += step
            labels = labels | self._bits[label] if depths[label] else labels ^ self._bits[label]


class _Groups:
    """Answers, by their numbers, in groups that can be joined."""

    def __init__(self, answers: list[Copy]) -> None:
        self._answers, self._parents = answers, list(range(len(answers)))

    def root(self, i: int) -> int:
        while self._parents[i] != i:
            self._parents[i] = self._parents[self._parents[i]]
            i = self._parents[i]
        return i

    def join(self, kept: int, other: int) -> None:
        self._parents[self.root(other)] = self.root(kept)

    def groups(self) -> list[list[Copy]]:
        groups = defaultdict(list)
        for i, copy in enumerate(self._answers):
            groups[self.root(i)].append(copy)
        return list(groups.values())


def _find_strays(tasks: list[list[Copy]]) -> dict[str | None, set[str]]:
    """Find each person's rare labels that belong to another, who shares no usual one with them."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    n_answers: Counter[str] = Counter()
    for copy in (copy for copies in tasks for copy in copies if copy.spans):
        if copy.name is not None and not copy.answer.is_truth:
            counts[copy.name].update(copy.labels)
            n_answers[copy.name] += 1
    usual, owners = dict[str, set[str]](), dict[str, tuple[int, int, str]]()
    for name, own in counts.items():
        usual[name] = {label for label, n in own.items() if n > _RARE_SHARE * n_answers[name]}
        for label, n in own.items():
            claim = n, -n_answers[name], name
            owners[label] = max(owners.get(label, claim), claim)

    @cache
    def are_apart(name: str, other: str) -> bool:
        return bool(usual[name] and usual[other]) and usual[name].isdisjoint(usual[other])

    return {
        name: {x for x in own.keys() - usual[name] if are_apart(name, owners[x][-1])}
        for name, own in counts.items()
    }


def _by_name(copies: list[Copy]) -> Iterable[list[Copy]]:
    own = defaultdict(list)
    for copy in copies:
        if copy.spans or copy.answer.is_seen:
            own[copy.name].append(copy)
    return own.values()


def _union(labels: Iterable[int]) -> int:
    return reduce(or_, labels, 0)
