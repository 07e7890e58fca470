"""One record for each text of a tool's export, from its copies and its annotators."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ..core.entities import Entity
from .alignment import trim
from .log import quote
from .options import ReadOptions
from .records import Answer, Mention, Record
from .source import Source, Sourced
from .unfinished import find_sign

_FEWEST_IN_PASS = 5  # texts, for two annotators of the same tasks to be sharing out the labels


class _Copy(NamedTuple):
    """One answer to a text.

    name: The annotator's, or else that of the file where there are several.
    related: The labels that share an answer with its own, anywhere in the corpus.
    """

    source: Source
    record: Record
    answer: Answer
    name: str | None
    spans: frozenset[Entity]
    related: frozenset[str] = frozenset()

    @property
    def labels(self) -> set[str]:
        return {span.label for span in self.spans}


def merge_copies(texts: list[Sourced], root: Path, reading: ReadOptions) -> list[Sourced]:
    """Merge a tool's answers. Other records stay as they are: a corpus may repeat a sentence."""
    are_answers = all(record.answer is not None for _, record in texts)
    if not are_answers and reading.annotator is None:
        return texts
    several = len({source.path for source, _ in texts}) > 1
    copies = [_as_copy(source, record, root if several else None) for source, record in texts]
    picked = _pick(reading.annotator, copies, root)
    if not are_answers:
        return [Sourced(x.source, x.record) for x in copies if not picked or x.name in picked]
    together: dict[str, set[str]] = defaultdict(set)  # the labels that share an answer
    for copy in copies:
        for label in copy.labels if not picked or copy.name in picked else ():
            together[label] |= copy.labels
    groups: dict[tuple[str | None, str], list[_Copy]] = defaultdict(list)
    for copy in copies:
        related = frozenset(x for label in copy.labels for x in together.get(label, ()))
        key = copy.answer.file, (copy.record.text or "").rstrip()
        groups[key].append(copy._replace(related=related))
    tasks = [sorted(copies, key=lambda copy: copy.answer.time) for copies in groups.values()]
    if picked:
        tasks = [own for copies in tasks if (own := _copies_by(picked, copies))]
    merger = _Merger(tasks)
    merged = [merger.merge(copies) for copies in tasks]
    merger.declare_passes(merged, tasks, reading.empty)
    return merged


def _as_copy(source: Source, record: Record, root: Path | None) -> _Copy:
    answer = record.answer or Answer()
    name = answer.annotator
    if name is None and root is not None:
        path = PurePosixPath(source.path.relative_to(root).as_posix().removesuffix(".gz"))
        name = "/".join(path.parent.parts if answer.file else path.with_suffix("").parts) or None
    entities = record.entities if record.answer else ()
    return _Copy(
        source, record, answer, name, frozenset(_as_span(record, Mention(*x)) for x in entities)
    )


def _as_span(record: Record, mention: Mention) -> Entity:
    """Leave out the whitespace at the edges, on which annotators need not agree."""
    return trim(mention, record.text or "")


def _pick(annotator: str | None, copies: list[_Copy], root: Path) -> set[str]:
    """Find the names that --annotator means. There are none in data that names nobody.

    Prodigy puts the dataset's name in front of a person's, and a file has its folders.
    """
    if annotator is None or not copies:
        return set()
    names = {copy.name for copy in copies if copy.name}
    wanted = re.sub(r"\.(jsonl?|conll|tsv|csv|txt)$", "", annotator.casefold())
    exact = {x for x in names if wanted in (x.casefold(), *x.casefold().split("/"))}
    picked = exact or {name for name in names if name.casefold().endswith(f"-{wanted}")}
    if not picked and names and copies[0].record.answer is not None:
        listed = ", ".join(map(quote, sorted(names)[:20]))
        raise ValueError(f"{root} has no annotator {quote(annotator)}. Give --annotator {listed}.")
    if not picked:
        copies[0].source.log.noted["corpora that name no annotator, and so are read whole"].add(
            str(root)
        )
    return picked


def _copies_by(names: set[str], copies: list[_Copy]) -> list[_Copy]:
    """Where only others have spans, an empty copy does not show that this annotator saw it."""
    own = [copy for copy in copies if copy.name in names]
    if any(copy.spans for copy in copies):
        own = [copy for copy in own if copy.spans or copy.answer.is_seen]
    else:
        own = own or [copy for copy in copies if not (copy.name or copy.answer.is_seen)]
    if not own:
        copies[0].source.lose(copies[0].record.place, "texts that --annotator did not annotate")
    return own


class _Merger:
    def __init__(self, tasks: list[list[_Copy]]) -> None:
        self.labels: dict[str | None, set[str]] = defaultdict(set)
        self.n_texts: Counter[str | None] = Counter()
        self.n_passes: Counter[int] = Counter()
        for copy in (copy for copies in tasks for copy in copies if copy.spans):
            self.labels[copy.name] |= copy.labels
            self.n_texts[copy.name] += 1
        self.has_passes = any(map(_shows_passes, tasks))

    def merge(self, copies: list[_Copy]) -> Sourced:
        """Make one record of the copies, which come oldest first."""
        last = copies[-1]
        if len(copies) == 1:
            return Sourced(last.source, last.record)
        last.source.note(last.record.place, "copies of a text, which were merged", len(copies) - 1)
        decisions = [copy for copy in copies if copy.answer.is_partial]
        whole = [copy for copy in copies if not copy.answer.is_partial]
        answers = _unrevised([copy for copy in whole if copy.spans or copy.answer.is_truth])
        if answers and any(x.answer.is_seen and not (x.spans or x.answer.is_truth) for x in whole):
            last.source.note(last.record.place, "empty answers, which gave way to another's spans")
        passes = _clusters(answers, self._are_rivals)
        if len(passes) > 1:
            self.n_passes[len(whole)] += 1
        spans = {span for rivals in passes for span in _decide(rivals)}
        decided = {label for rivals in passes for copy in rivals for label in copy.labels}
        spans.update(x for copy in decisions for x in copy.spans if x.label not in decided)
        base = next((copy for copy in reversed(copies) if copy.spans & spans), last)
        answer = Answer(is_seen=any(copy.answer.is_seen for copy in copies), is_partial=not whole)
        record = replace(base.record, entities=_mentions(spans, base, copies), answer=answer)
        return Sourced(base.source, record)

    def _are_rivals(self, first: _Copy, second: _Copy) -> bool:
        """Whether two answers are to the same question, and not passes over different labels."""
        if _collide(first, second) or not (first.spans and second.spans):
            return True
        if first.name == second.name or None in (first.name, second.name):
            return _share_task(first, second) and first.answer.annotator is None
        n_texts = min(self.n_texts[first.name], self.n_texts[second.name])
        if _share_task(first, second) and n_texts < _FEWEST_IN_PASS:
            return True
        if self.has_passes:
            return bool(first.related & second.labels)
        return bool(self.labels[first.name] & self.labels[second.name])

    def declare_passes(
        self, merged: list[Sourced], tasks: list[list[_Copy]], empty: str | None
    ) -> None:
        """Leave a text that a pass has not reached open for that pass's labels."""
        if self.n_passes.total() < 2:
            return
        ((usual, _),) = self.n_passes.most_common(1)
        every = set().union(*self.labels.values())
        passes = {name: own for name, own in self.labels.items() if own < every}
        by_name: dict[str | None, list[Sourced]] = defaultdict(list)
        for copy in (copy for copies in tasks for copy in copies if copy.name in passes):
            by_name[copy.name].append(Sourced(copy.source, copy.record))
        unfinished = {
            x for x, own in by_name.items() if empty == "skip" or (not empty and find_sign(own))
        }
        for (source, record), copies in zip(merged, tasks, strict=True):
            done = [x for x in copies if x.spans or x.answer.is_seen or x.name not in unfinished]
            labels = {label for x in done for label in (*x.related, *passes.get(x.name, ()))}
            if len(done) < usual and labels < every:
                record.labels = sorted(labels)
                source.note(record.place, "texts that a pass has not reached, left open for it")


def _share_task(first: _Copy, second: _Copy) -> bool:
    return first.source is second.source and first.record.place == second.record.place


def _collide(first: _Copy, second: _Copy) -> bool:
    """Whether two answers share a label or a span, or overlap with labels of one pass."""
    bounds = {span.parts for span in first.spans}
    if first.labels & second.labels or any(span.parts in bounds for span in second.spans):
        return True
    return bool(first.related & second.labels and _covered(first.spans) & _covered(second.spans))


def _by_person(copies: list[_Copy]) -> list[list[_Copy]]:
    """Group each named annotator's copies, in the order of their latest. Others stand alone."""
    own: dict[str | int, list[_Copy]] = {}
    for i, copy in enumerate(copies):
        key = i if copy.answer.annotator is None or copy.answer.is_truth else copy.answer.annotator
        own[key] = own.pop(key, [])
        own[key].append(copy)
    return list(own.values())


def _shows_passes(copies: list[_Copy]) -> bool:
    groups = _by_person([copy for copy in copies if copy.spans])
    return any(not _collide(own[0], own[-1]) for own in groups)


def _unrevised(copies: list[_Copy]) -> list[_Copy]:
    """Leave out an answer that its own annotator has since given again."""
    kept: set[int] = set()
    for own in _by_person(copies):
        current: list[_Copy] = []
        for copy in own:
            revised = {span for old in current if _collide(old, copy) for span in old.spans}
            if n_lost := len(revised - copy.spans):
                copy.source.lose(copy.record.place, "spans that their annotator revised", n_lost)
            current = [*(old for old in current if not _collide(old, copy)), copy]
        kept.update(map(id, current))
    return [copy for copy in copies if id(copy) in kept]


def _clusters(copies: list[_Copy], are_rivals: Callable[[_Copy, _Copy], bool]) -> list[list[_Copy]]:
    """Group the answers that a chain of rivals joins, each group in the order given."""
    clusters: list[list[int]] = []
    for i, copy in enumerate(copies):
        joined = [c for c in clusters if any(are_rivals(copies[j], copy) for j in c)]
        clusters = [c for c in clusters if not any(c is other for other in joined)]
        first, *rest = joined or [[]]
        first.extend([*(j for cluster in rest for j in cluster), i])
        clusters.append(first)
    return [[copies[i] for i in sorted(cluster)] for cluster in clusters]


def _decide(rivals: list[_Copy]) -> frozenset[Entity]:
    """Take the ground truth; or else the majority; or else the latest answer, whole."""
    rivals = [
        own[-1]._replace(spans=frozenset(span for copy in own for span in copy.spans))
        for own in _by_person(rivals)
    ]
    last, wholes = rivals[-1], Counter(copy.spans for copy in rivals)
    named = {copy.name: copy.spans for copy in rivals if copy.name}
    for names in combinations(sorted(named)[:20], 2):
        last.source.log.agreement[names].add(named[names[0]], named[names[1]])
    if len(wholes) == 1:
        return last.spans
    if truths := [copy for copy in rivals if copy.answer.is_truth]:
        spans, rule = truths[-1].spans, "the ground truth"
    elif majority := _majority([copy.spans for copy in rivals]):
        spans, rule = majority, "the majority"
    else:
        spans = max((copy.spans for copy in reversed(rivals)), key=wholes.__getitem__)
        rule = "the majority" if wholes[spans] > wholes[last.spans] else "the latest answer"
    last.source.note(last.record.place, f"disagreements between annotators, settled by {rule}")
    return spans


def _majority(answers: Sequence[frozenset[Entity]]) -> frozenset[Entity]:
    """Give the spans that most have, or none if a vote ties or splits over some words."""
    votes = Counter(span for spans in answers for span in spans)
    if any(2 * n == len(answers) for n in votes.values()):
        return frozenset()
    won = frozenset(span for span, n in votes.items() if 2 * n > len(answers))
    marks = Counter(i for spans in answers for i in _covered(spans))
    is_split = {i for i, n in marks.items() if 2 * n > len(answers)} - _covered(won)
    return frozenset() if is_split else won


def _covered(spans: Iterable[Entity]) -> set[int]:
    return {i for span in spans for part in span.parts for i in range(*part)}


def _mentions(spans: set[Entity], base: _Copy, copies: list[_Copy]) -> list[Mention]:
    """Find each span as a file gave it, so that a message about it names the right place."""
    found: dict[Entity, Mention] = {}
    for copy in [base, *copies]:
        for entity in copy.record.entities if copy.spans & (spans - found.keys()) else ():
            mention = Mention(*entity)
            span = _as_span(copy.record, mention)
            where = "" if copy.source is base.source else f"{copy.source.path.name} "
            if span in spans:
                place = f"{where}{mention.place or copy.record.place}"
                found.setdefault(span, mention._replace(place=place))
    return list(found.values())
