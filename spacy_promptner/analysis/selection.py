"""Which texts are most worth annotating: those a model is unsure of, and unlike each other."""

import heapq
import json
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from spacy.tokens import Doc

from ..annotate.outputs import Annotated, ForTool, Jsonl
from ..core.aims import Threshold
from ..core.parts import replace_spans
from ..pipeline.results import spans_to_json
from ..preprocess.fingerprints import key_of, sentences_of
from ..util.access import make_draft_file
from ..util.atomic import explained

LOWEST_SCORE = 0.1  # of a span that the model is asked for
_POOL = 10  # candidates for each text to pick
_OVERHEAD = 10  # what it costs to open a text, in words
_REPEAT = 0.3  # the share of its worth that a span keeps, each time that its text is picked
_ALIKE = 0.7  # the share of their words that near-duplicates have in common


class Candidate(NamedTuple):
    """doubts: For the text of each span, its uncertainty per word of the whole."""

    worth: float
    offset: int
    doubts: dict[str, float]
    words: frozenset[str]


@dataclass(frozen=True)
class Selection:
    """An output of `annotate` that keeps `n` texts. Its draft has two lines for each candidate.

    threshold: The model's own, which the spans that are written must pass.
    excluded, seen: The keys of texts and sentences to leave out, and of those trained on.
    """

    writer: Jsonl | ForTool
    n: int
    threshold: Threshold
    excluded: Container[bytes]
    seen: Container[bytes]
    counts: Counter[str] = field(default_factory=Counter)

    def encode(self, records: Sequence[Annotated], key: str) -> bytes:
        lines = []
        for record in (record for record in records if self._is_new(record.doc)):
            doc, spans = record.doc, spans_to_json(record.doc, key)
            cost = sum(not token.is_space for token in doc) + _OVERHEAD
            doubts: dict[str, float] = {}
            for span in (span for span in spans if span["score"] is not None):
                words = (
                    word for part in span.get("parts", [span]) for word in _words(part["text"])
                )
                name, doubt = " ".join(words), span["score"] * (1 - span["score"])
                doubts[name] = max(doubts.get(name, 0), 4 * doubt / cost)
            kept = [
                span
                for span, x in zip(doc.spans[key], spans, strict=True)
                if x["score"] is None or x["score"] >= self._threshold_of(span.label_)
            ]
            replace_spans(doc, key, kept)
            summary = json.dumps([doubts, sorted(set(_words(doc.text)))])
            lines += [f"{summary}\n".encode(), self.writer.encode([record], key)]
        return b"".join(lines)

    def finish(self, draft: Path, output: Path) -> None:
        picked = pick(self._pool(draft), self.n)
        self.counts["distinct"] = len(picked)
        offsets = dict.fromkeys(candidate.offset for candidate in picked)
        for spare in heapq.nlargest(2 * self.n, _read(draft), key=_worth):
            if len(offsets) < self.n:
                offsets[spare.offset] = None
        if not offsets:
            raise ValueError("Every text is in --exclude or was trained on. Give other TEXTS.")
        self.counts["picked"] = len(offsets)
        chosen = draft.with_name(f".{draft.name}.picked")
        try:
            with explained(output):
                make_draft_file(chosen, output)
                with draft.open("rb") as source, chosen.open("wb") as file:
                    for offset in offsets:
                        source.seek(offset)
                        file.write(source.readline())
            self.writer.finish(chosen, output)
        finally:
            chosen.unlink(missing_ok=True)
        draft.unlink()

    def _threshold_of(self, label: str) -> float:
        if isinstance(self.threshold, Mapping):
            return self.threshold.get(label, 0.0)  # or else it is another component's
        return self.threshold

    def _is_new(self, doc: Doc) -> bool:
        keys = (sentence.key for sentence in sentences_of(doc))
        is_known = all(key in self.seen or key in self.excluded for key in keys)
        return not is_known and key_of([doc.text]) not in self.excluded

    def _pool(self, draft: Path) -> list[Candidate]:
        """Keep the best few, and only one for each set of doubts, so that copies cannot fill it."""
        pool: dict[frozenset[str], Candidate] = {}
        for candidate in _read(draft):
            self.counts["new"] += 1
            key = frozenset(candidate.doubts) or candidate.words
            pool[key] = max(pool.get(key, candidate), candidate, key=_worth)
            if len(pool) > 2 * _POOL * self.n:
                pool = dict(heapq.nlargest(_POOL * self.n, pool.items(), key=lambda x: x[1].worth))
        return list(pool.values())


def pick(candidates: Iterable[Candidate], n: int) -> list[Candidate]:
    """Take the worthiest in turn. Worth only falls, so it is updated when a candidate leads."""
    heap = sorted((-x.worth, x.offset, x) for x in candidates)
    picked: list[Candidate] = []
    uses: Counter[str] = Counter()
    counts = Counter(word for *_, candidate in heap for word in candidate.words)
    by_word: dict[str, list[frozenset[str]]] = defaultdict(list)
    while heap and len(picked) < n:
        _, offset, best = heapq.heappop(heap)
        worth = sum(doubt * _REPEAT ** uses[name] for name, doubt in best.doubts.items())
        if heap and worth < -heap[0][0]:
            heapq.heappush(heap, (-worth, offset, best))
            continue
        # Two sets that are alike have one of their rarest words in common.
        rarest = sorted(best.words, key=lambda word: (counts[word], word))
        rarest = rarest[: int((1 - _ALIKE) * len(rarest)) + 1]
        if not any(_are_alike(best.words, other) for word in rarest for other in by_word[word]):
            picked.append(best)
            uses.update(best.doubts.keys())
            for word in rarest:
                by_word[word].append(best.words)
    return picked


def _are_alike(first: frozenset[str], second: frozenset[str]) -> bool:
    n_shared = len(first & second)
    return n_shared >= _ALIKE * (len(first) + len(second) - n_shared)


def _words(text: str) -> list[str]:
    """Numbers count as one word, and a Chinese or Japanese character as a word."""
    return re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", re.sub(r"\d+", "0", text.casefold()))


def _worth(candidate: Candidate) -> float:
    return candidate.worth


def _read(draft: Path) -> Iterator[Candidate]:
    with draft.open("rb") as file:
        while summary := file.readline():
            doubts, words = json.loads(summary)
            yield Candidate(sum(doubts.values()), file.tell(), doubts, frozenset(words))
            file.readline()
