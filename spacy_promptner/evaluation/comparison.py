"""A model beside another: the change in each score, and which errors came and went."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence, Set
from typing import Any

from ..pipeline.scorer import judged
from .answers import Answers
from .bootstrap import Change, Outcome, paired_bootstrap
from .coverage import count_uncovered, number_documents
from .errors import Error
from .passages import find_cuts, find_passages
from .predictors import Contender

_FEWEST_DOCUMENTS = 10  # to draw from, or else sentences are drawn
_FEWEST_SENTENCES = 20  # for a verdict


def check_comparable(rival: Contender, labels: Set[str]) -> None:
    if labels.isdisjoint(rival.labels):
        raise ValueError(
            f"'{rival.name}' has the labels {sorted(rival.labels)}, and none is among "
            f"{sorted(labels)}. Rename them with --map OLD=NEW."
        )


def compare(ours: Sequence[Answers], rival: Contender, labels: Set[str]) -> dict[str, Any]:
    """labels: Those of the gold and of the model. The rival's others are left out."""
    docs, theirs = [own.doc for own in ours], []
    for own, found in zip(ours, rival.find(docs), strict=True):
        kept = judged({x for x in found if x.label in labels}, own.gold, own.doc)
        theirs.append(Answers(own.doc, own.gold, {x: found[x] for x in kept}))
    check_comparable(rival, labels)
    pairs, documents = list(zip(ours, theirs, strict=True)), number_documents(docs)
    by_sentence, by_document, n_sentences = [], [], 0
    for (own, other), document in zip(pairs, documents, strict=True):
        every = list({*own.gold, *own.found, *other.found})
        cuts = find_cuts(own.doc, every)
        for x in every:
            sentence, is_gold = n_sentences + bisect_right(cuts, x.start) - 1, x in own.gold
            is_found = x in own.found, x in other.found
            is_covered = is_gold and x not in own.uncovered, is_gold and x not in other.uncovered
            by_sentence.append(Outcome(sentence, x.label, is_gold, is_found, is_covered))
            by_document.append(by_sentence[-1]._replace(unit=document))
        n_sentences += len(cuts) - 1
    if len({outcome.unit for outcome in by_document}) >= _FEWEST_DOCUMENTS:
        drawn, n_units, outcomes = "documents", max(documents) + 1, by_document
    else:
        drawn, n_units, outcomes = "sentences", max(n_sentences, 1), by_sentence
    rows = {
        name: _as_row(changes, is_enough=n_sentences >= _FEWEST_SENTENCES)
        for name, changes in paired_bootstrap(outcomes, n_units).items()
    }
    lists = {
        "fixed": [x for own, other in pairs for x in _own_passages(other, own)],
        "broken": [x for own, other in pairs for x in _own_passages(own, other)],
    }
    return {
        "model": rival.name,
        "drawn": {"unit": drawn, "count": n_units},
        "ignored_labels": sorted(rival.labels - labels),
        "scores": rows.pop(None),
        "by_label": dict(sorted(rows.items())),
        "uncovered_documents": count_uncovered(documents, (x.uncovered for x in theirs)),
        "changes": {name: sum(len(x["errors"]) for x in own) for name, own in lists.items()},
        **lists,
    }


def _as_row(changes: dict[str, Change], *, is_enough: bool) -> dict[str, Any]:
    def judge(change: Change) -> str:
        if not is_enough or change.low <= 0 <= change.high:
            return "unclear"
        return "better" if change.low > 0 else "worse"

    f1 = dict(zip(("f", "other_f", "difference", "low", "high"), changes["f"], strict=True))
    return f1 | {"measures": {k: x._asdict() | {"verdict": judge(x)} for k, x in changes.items()}}


def _own_passages(first: Answers, second: Answers) -> Iterator[dict[str, Any]]:
    """Give those with the first model's errors, on the spans that the second has right."""
    wrong = second.found.keys() ^ second.gold
    errors = [
        Error("missed", error.gold, None, None) if error.predicted in wrong else error
        for error in first.errors
        if (error.gold or error.predicted) not in wrong
    ]
    return find_passages(first, errors, second)
