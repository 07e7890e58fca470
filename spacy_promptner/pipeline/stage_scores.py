"""Each stage of `splitner` scored alone: the detector without types, the classifier on gold."""

from collections import Counter
from collections.abc import Callable, Sequence

from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Model

from ..core.decoding import Decoder, Overlap, as_spans
from ..core.entities import contiguous
from ..core.label_mask import annotated_labels
from ..core.metrics import Counts
from ..models.branches import split_batch
from ..models.interface import NoTransformerError, owned_labels
from ..models.split import classify, detect
from ..preprocess.batch import Batch, by_tokens
from ..preprocess.gold import align_gold
from ..preprocess.words import word_offsets
from .scorer import entities_of


def count_stages(
    model: Model,
    examples: Sequence[Example],
    make_batch: Callable[[list[Doc]], Batch],
    key: str,
    overlap: Overlap,
) -> Counter[str]:
    """Run both stages again. Nothing is counted if a transformer's tensors have been freed."""
    counts: Counter[str] = Counter()
    for group in by_tokens(eg for eg in examples if key in eg.reference.spans):
        batch = make_batch([example.predicted for example in group])
        owners = owned_labels(model, batch.labels)
        try:
            for part in split_batch(model, batch):
                others = set(batch.labels).difference(owners[part.part])
                counts += _count_part(model, part, group, key, overlap, others)
        except NoTransformerError:
            return Counter()
    return counts


def _count_part(
    model: Model, batch: Batch, group: list[Example], key: str, overlap: Overlap, others: set[str]
) -> Counter[str]:
    """others: The labels that another part of the model answers for."""
    counts: Counter[str] = Counter()
    labels, threshold = batch.labels, 0.0 if model.attrs["flat"] else 0.5
    aligned = (contiguous(targets.entities) for eg in group if (targets := align_gold(eg, key)))
    gold = [[entity for entity in own if entity.label not in others] for own in aligned]
    detection = detect(model, batch)
    spans = batch.joined([as_spans(entity[:2] for entity in own) for own in gold])
    best = iter(classify(model, batch, spans, detection).argmax(1))
    detected = []
    if detection is not None:
        spotted = Decoder([""], overlap).decode(detection.candidates, threshold)
        detected = spotted.by_doc([""], batch.words.bounds)
    for example, kept in zip(group, detected, strict=False):
        at = word_offsets(example.predicted)
        found = {entity.moved(at.__getitem__).parts for entity in kept}
        wanted = {x.parts for x in entities_of(example.reference, key) if x.label not in others}
        annotated = annotated_labels(example.reference)
        if annotated is not None and not annotated.issuperset(labels):
            found &= wanted  # the others may be entities of any label
        counts.update(docs=1, correct=len(found & wanted), found=len(found), gold=len(wanted))
    for entities in gold:
        answers = {entity._replace(label=labels[next(best)]) for entity in entities}
        counts.update(typed=len(answers), typed_right=len(answers.intersection(entities)))
    return counts


def score_stages(counts: Counter[str], key: str) -> dict[str, float]:
    scores = {}
    if counts["docs"]:
        detector = Counts(counts["correct"], counts["found"], counts["gold"]).to_dict()
        scores = {f"detector_{key}_{metric}": value for metric, value in detector.items()}
    if counts["typed"]:
        scores[f"classifier_{key}_acc"] = counts["typed_right"] / counts["typed"]
    return scores
