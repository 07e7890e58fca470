"""The registered spaCy scorer."""

import warnings
from collections.abc import Callable, Container, Iterable, Set
from typing import Any

from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry

from ..core.entities import Entity
from ..core.label_mask import annotated_labels
from ..core.metrics import count, count_shapes
from ..core.parts import check_parts
from ..preprocess.letters import lettered_entities


@registry.scorers("spacy-promptner.scorer.v1")
def make_scorer_v1() -> Callable[..., dict[str, Any]]:
    return score_spans


def score_spans(
    examples: Iterable[Example],
    *,
    spans_key: str,
    own_labels: Container[str] | None = None,
    **_: Any,
) -> dict[str, Any]:
    """Score exact matches, overall and by label, under the keys that `spancat` uses.

    Entities are compared by the characters of their parts. One that cuts a token of the other Doc
    is an error, whereas spaCy's own scorer leaves such a prediction out. Unannotated Docs are
    skipped, and so are predictions whose label a Doc is not annotated for.

    own_labels: The component's. Other spans in the group are not its predictions.
    """
    examples = list(examples)
    prefix = f"spans_{spans_key}"
    annotated = [eg for eg in examples if spans_key in eg.reference.spans]
    if not annotated:
        keys = sorted({key for eg in examples for key in eg.reference.spans})
        warnings.warn(
            f"None of the {len(examples)} docs to score has doc.spans['{spans_key}'], so there "
            f"is no {prefix}_f. They have the keys {keys}. Store the gold under '{spans_key}'.",
            stacklevel=1,
        )
        return {f"{prefix}_{metric}": None for metric in ("p", "r", "f", "per_type")}
    if len(annotated) < len(examples):
        warnings.warn(
            f"{len(examples) - len(annotated)} of {len(examples)} docs have no "
            f"doc.spans['{spans_key}'] and are not scored. If they hold no entity, set "
            f"doc.spans['{spans_key}'] = [].",
            stacklevel=1,
        )
    pairs = []
    for example in annotated:
        check_parts(example.reference, spans_key)
        gold, found = (entities_of(doc, spans_key) for doc in (example.y, example.x))
        found = {x for x in found if own_labels is None or x.label in own_labels}
        pairs.append((gold, judged(found, gold, example.reference)))
    total, by_label = count(pairs)
    scores: dict[str, Any] = {f"{prefix}_{m}": value for m, value in total.to_dict().items()}
    scores[f"{prefix}_per_type"] = {label: counts.to_dict() for label, counts in by_label.items()}
    for shape, counts in count_shapes(pairs).items():
        scores |= {f"{prefix}_{shape}_{m}": value for m, value in counts.to_dict().items()}
    return scores


def entities_of(doc: Doc, spans_key: str) -> set[Entity]:
    return set(lettered_entities(doc, spans_key))


def judged(found: Set[Entity], gold: Set[Entity], reference: Doc) -> Set[Entity]:
    """Keep the predictions that the gold shows to be right or wrong."""
    labels = annotated_labels(reference)
    return found if labels is None else {e for e in found if e.label in labels or e in gold}
