"""Each stage of `splitner` scored alone: the detector without types, the classifier on gold."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from spacy.tokens import Doc
from spacy.training import Example

from ..core.decoding import Decoder, Overlap, Scored, as_spans
from ..core.entities import Entity, contiguous
from ..core.label_mask import annotated_labels
from ..core.metrics import Counts
from ..models.interface import NoTransformerError, Scores
from ..models.model import SpanModel
from ..preprocess.batch import Batch, by_tokens
from ..preprocess.gold import align_gold
from ..preprocess.letters import letters_before
from ..preprocess.view import View
from .scorer import entities_of


def count_stages(
    model: SpanModel,
    examples: Sequence[Example],
    make_batch: Callable[[list[Doc]], Batch],
    key: str,
    overlap: Overlap,
    view: View,
) -> Counter[str]:
    """Run both stages again. Nothing is counted if a transformer's tensors have been freed."""
    counts: Counter[str] = Counter()
    for group in by_tokens(eg for eg in examples if key in eg.reference.spans):
        batch = make_batch([example.predicted for example in group])
        gold = [contiguous(own.entities) for eg in group if (own := align_gold(eg, key, view))]
        spans = batch.joined([as_spans(entity[:2] for entity in own) for own in gold])
        try:
            branches = model.stage.launch(replace(batch, given=spans, detects=True))()
        except NoTransformerError:
            return Counter()
        for scores, (labels, owned) in zip(
            branches, model.branch_labels(batch.labels), strict=True
        ):
            others = set(batch.labels).difference(owned)
            counts += _count_types(scores, gold, labels, others)
            if scores.detected is not None:
                found = Decoder([""], overlap).decode(
                    batch.within_cells(scores.detected), 0.5 * (not model.stage.is_flat)
                )
                characters, bounds = batch.words.places()
                detected = found.on_characters(characters).by_doc([""], bounds)
                counts += _count_detected(detected, group, key, labels, others)
    return counts


def _count_detected(
    detected: list[Scored], group: list[Example], key: str, labels: list[str], others: set[str]
) -> Counter[str]:
    """labels: The branch's outputs. others: Those that another branch answers for."""
    counts: Counter[str] = Counter()
    for example, kept in zip(group, detected, strict=False):
        at = letters_before(example.predicted)
        found = {entity.moved(at.item).parts for entity in kept}
        wanted = {x.parts for x in entities_of(example.reference, key) if x.label not in others}
        annotated = annotated_labels(example.reference)
        if annotated is not None and not annotated.issuperset(labels):
            found &= wanted  # the others may be entities of any label
        counts.update(docs=1, correct=len(found & wanted), found=len(found), gold=len(wanted))
    return counts


def _count_types(
    scores: Scores, gold: list[list[Entity]], labels: list[str], others: set[str]
) -> Counter[str]:
    assert scores.types is not None
    counts, best = Counter[str](), iter(scores.types.argmax(1).tolist())
    for entities in gold:
        pairs = [(entity, labels[next(best)]) for entity in entities]
        answers = {x._replace(label=label) for x, label in pairs if x.label not in others}
        right = answers.intersection(x for x in entities if x.label not in others)
        counts.update(typed=len(answers), typed_right=len(right))
    return counts


def score_stages(counts: Counter[str], key: str) -> dict[str, float]:
    scores = {}
    if counts["docs"]:
        detector = Counts(counts["correct"], counts["found"], counts["gold"]).to_dict()
        scores = {f"detector_{key}_{metric}": value for metric, value in detector.items()}
    if counts["typed"]:
        scores[f"classifier_{key}_acc"] = counts["typed_right"] / counts["typed"]
    return scores
