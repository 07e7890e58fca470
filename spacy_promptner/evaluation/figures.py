"""A model's scores and errors on a corpus, as plain data."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from spacy.language import Language
from spacy.training import Example

from ..core.entities import ELLIPSIS
from ..core.metrics import count_shapes
from ..data.corpus import on_own_tokens, retokenized
from ..preprocess.words import word_offsets
from ..util.configs import has_gold_preproc
from .breakdown import Breakdown, with_scores
from .comparison import Rival, compare
from .errors import KINDS, find_errors
from .passages import find_passages
from .reliability import reliability
from .sweep import THRESHOLDS, Sweep

_STAGES = {
    "p": "Detector's precision",
    "r": "Detector's recall",
    "f": "Detector's F1",
    "acc": "Classifier's accuracy",
}


def make_report(
    nlp: Language,
    name: str,
    examples: Sequence[Example],
    *,
    with_raw_text: bool,
    rival: Rival | None = None,
) -> dict[str, Any]:
    """docs/report.md describes the result. Every example must be annotated.

    with_raw_text: Give the model the corpus's tokens, and also score what it finds in raw text.
    """
    if with_raw_text and not has_gold_preproc(nlp.config, "dev"):
        examples = [on_own_tokens(example.reference) for example in examples]
    sweep = Sweep(nlp, name, examples)
    threshold = sweep.pipe.cfg["threshold"]
    breakdown = Breakdown()
    passages: list[dict[str, Any]] = []
    predictions = sweep.predictions(threshold)
    shapes = count_shapes(zip(sweep.gold, (found.keys() for found in predictions), strict=True))
    for example, gold, found in zip(examples, sweep.gold, predictions, strict=True):
        doc = example.reference
        errors = find_errors(gold, found)
        breakdown.add(word_offsets(doc), gold, found.keys(), errors)
        passages += find_passages(doc, gold, found, errors)
    every_error = [error for passage in passages for error in passage["errors"]]
    kinds = Counter(error["kind"] for error in every_error)
    raw = sweep
    if with_raw_text:
        untokenised = [retokenized(nlp, example.reference) for example in examples]
        raw = Sweep(nlp, name, untokenised)
    stages = ("detector_", "classifier_")
    return {
        "component": name,
        "threshold": threshold,
        "texts": len(examples),
        "scores": with_scores(sweep.counts(threshold)),
        "raw_text": with_scores(raw.counts(threshold)) if with_raw_text else None,
        "against": rival and compare(raw, rival),
        "stages": {k: v for k, v in sweep.scores(threshold).items() if k.startswith(stages)},
        **breakdown.to_dict(),
        "by_shape": {shape: with_scores(counts) for shape, counts in shapes.items()},
        **reliability(*sweep.outcomes(threshold)),
        "curve": [
            {"threshold": t, **sweep.counts(t).to_dict()} for t in sorted({*THRESHOLDS, threshold})
        ],
        "errors": {kind: kinds[kind] for kind in KINDS},
        "confident_errors": sum(error["confident"] for error in every_error),
        "passages": passages,
    }


def named_stages(report: dict[str, Any]) -> dict[str, float]:
    return {_STAGES[key.rpartition("_")[2]]: value for key, value in report["stages"].items()}


def most_confident(report: dict[str, Any], n: int) -> list[dict[str, Any]]:
    """List the disagreements that the model is surest of, each as `text` and `label` a side."""
    rows = []
    for passage in report["passages"]:
        for error in passage["errors"]:
            if error["confident"]:
                sides = {
                    side: span and {**span, "text": _text_of(span, passage["text"])}
                    for side, span in (("gold", error["gold"]), ("predicted", error["predicted"]))
                }
                rows.append({**error, **sides, "place": passage["place"]})
    return sorted(rows, key=lambda row: -row["score"])[:n]


def _text_of(span: dict[str, Any], text: str) -> str:
    return ELLIPSIS.join(text[part["start"] : part["end"]] for part in span.get("parts", [span]))
