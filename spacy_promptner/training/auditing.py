"""Gold that is likely to be wrong, by the word of models that were not trained on it."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from spacy.tokens import Doc

from ..core.decoding import Scored
from ..core.entities import Entity
from ..data.corpus import retokenized
from ..data.places import locator
from ..data.writers.tasks import Marked, Task
from ..evaluation.errors import Error, find_errors
from ..evaluation.sweep import Sweep
from ..pipeline.folders import load_pipeline
from ..pipeline.scorer import entities_of
from .experiments import Experiments
from .holdout import shuffled_documents

_FEWEST = 5  # texts with entities, for each fold
_FOUND, _CONSIDERED = 0.5, 0.02  # scores
_UNFOUND = 0.5  # A model misses far more spans than it makes up, so a miss says less.


class Finding(NamedTuple):
    """One doubt about a text's gold. The fix puts `suggested` in the place of `gold`."""

    suspicion: float
    place: str
    reason: str
    fix: str
    gold: Marked | None
    suggested: Marked | None


class Suspect(NamedTuple):
    """A text with its gold, and the findings on it, the strongest first."""

    task: Task
    findings: list[Finding]

    def fixed(self) -> list[Marked]:
        wrong = {finding.gold for finding in self.findings}
        added = [finding.suggested for finding in self.findings if finding.suggested]
        return sorted(
            [*(span for span in self.task.spans if span not in wrong), *added], key=lambda x: x[:3]
        )

    def to_json(self) -> dict[str, Any]:
        def record(span: Marked | None) -> dict[str, Any] | None:
            if span is None:
                return None
            fields = {name: value for name, value in span._asdict().items() if value is not None}
            return fields | {"text": self.task.text[span.start : span.end]}

        findings = [
            x._asdict() | {"gold": record(x.gold), "suggested": record(x.suggested)}
            for x in self.findings
        ]
        spans = list(map(record, self.task.spans))
        return {"findings": findings, "text": self.task.text, "spans": spans}


def make_folds(docs: Sequence[Doc], key: str, n_folds: int, seed: int) -> list[list[int]]:
    """Deal out whole documents, or where those are too few, single texts. Copies stay together."""
    for by_document in (True, False):
        groups = shuffled_documents(docs, seed, by_document=by_document)
        filled = [x for x in groups if any(docs[i].spans[key] for i in x)]
        if len(filled) >= (2 if by_document else _FEWEST) * n_folds and (
            sum(bool(doc.spans[key]) for doc in docs) >= _FEWEST * n_folds
        ):
            groups = filled + [x for x in groups if not any(docs[i].spans[key] for i in x)]
            return [sorted(i for x in groups[k::n_folds] for i in x) for k in range(n_folds)]
    raise ValueError(
        f"DATA has {len(filled):,} different texts with entities, and {n_folds} folds need at "
        f"least {_FEWEST * n_folds}. Annotate more, or give fewer --folds."
    )


def audit(
    docs: Sequence[Doc],
    key: str,
    folds: list[list[int]],
    experiments: Experiments,
    say: Callable[[str], None],
) -> list[Suspect]:
    """List every text, the most suspect first. Those with no finding come last."""
    suspects = []
    for number, fold in enumerate(folds, 1):
        say(f"Fold {number} of {len(folds)}")
        own, judged = set(fold), [docs[i] for i in fold]
        train = [doc for i, doc in enumerate(docs) if i not in own]
        results = experiments.run(train, [], partial(_predict, judged, key))
        for doc, result in zip(judged, results, strict=True):
            found, considered = ({Entity(*x[:3]): x[3] for x in each} for each in result)
            suspects.append(_judge(doc, key, found, considered))
    return sorted(suspects, key=lambda x: [-finding.suspicion for finding in x.findings] + [0])


def _predict(docs: list[Doc], key: str, model: Path) -> list[Any]:
    nlp = load_pipeline(str(model))
    name = next(name for name, pipe in nlp.pipeline if getattr(pipe, "key", None) == key)
    sweep = Sweep(nlp, name, [retokenized(nlp, doc) for doc in docs])
    found = sweep.predictions(_FOUND)
    sweep.pipe.cfg |= {"overlap": "free", "unnested": []}  # so that no span hides another's score
    return [
        [[[*entity, score] for entity, score in scored.items()] for scored in pair]
        for pair in zip(found, sweep.predictions(_CONSIDERED), strict=True)
    ]


def _judge(doc: Doc, key: str, found: Scored, considered: Scored) -> Suspect:
    spans = [(span.start, span.end, span.label_, None) for span in doc.spans[key]]
    task, locate = Task.from_doc(doc, spans, is_gold=True, details={}), locator(doc)
    errors = find_errors({x for x in entities_of(doc, key) if x.start < x.end}, found)
    characters = [i for i, character in enumerate(task.text) if not character.isspace()]

    def marked(entity: Entity | None, score: float | None = None) -> Marked | None:
        if entity is None:
            return None
        start, end = characters[entity.start], characters[entity.end - 1] + 1
        return Marked(start, end, entity.label, score and round(score, 4))

    findings = []
    for error in errors:
        gold, suggested = marked(error.gold), marked(error.predicted, error.score)
        doubt = 1 - considered.get(error.gold, 0) if error.gold else 1
        suspicion = round(doubt * (error.score or _UNFOUND), 6)
        reason, fix = _explain(
            error, *(x and task.text[x.start : x.end] for x in (gold, suggested))
        )
        findings.append(Finding(suspicion, locate(error.start), reason, fix, gold, suggested))
    return Suspect(task, sorted(findings, key=lambda finding: -finding.suspicion))


def _explain(error: Error, old: str | None, new: str | None) -> tuple[str, str]:
    was, now = (entity and entity.label for entity in (error.gold, error.predicted))
    if error.kind == "missed":
        return f"The model finds no {was} in '{old}'.", f"Remove '{old}' ({was})."
    fix = {
        "spurious": f"Mark '{new}' as {now}.",
        "type": f"Change '{old}' from {was} to {now}.",
        "boundary": f"Mark '{new}' instead of '{old}'.",
    }[error.kind]
    return f"The model finds '{new}' as {now}, with a score of {error.score:.2f}.", fix
