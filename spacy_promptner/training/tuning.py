"""The threshold that scores best on development data."""

from collections.abc import Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import SpanGroup
from spacy.training import Example

from ..evaluation.metrics import count
from ..evaluation.scorer import entities_of
from ..words import by_letters

# From the middle outwards, so that a tie goes to the least extreme threshold.
_THRESHOLDS = sorted((step / 20 for step in range(1, 20)), key=lambda t: abs(t - 0.5))


def tune_threshold(
    nlp: Language, name: str, examples: Sequence[Example]
) -> tuple[float, dict[str, Any]]:
    """RETURNS: The best threshold and the component's scores there. The pipe is unchanged.

    One pass is enough, since a higher threshold only removes spans from a lower one's.
    """
    pipe: Any = nlp.get_pipe(name)
    original = pipe.cfg["threshold"]
    pipe.cfg["threshold"] = min(_THRESHOLDS)
    try:
        docs = list(nlp.pipe(example.predicted.copy() for example in examples))
    finally:
        pipe.cfg["threshold"] = original

    texts = []
    for example, doc in zip(examples, docs, strict=True):
        if pipe.key in example.reference.spans:
            group = doc.spans[pipe.key]
            scored = zip(by_letters(doc, group), group.attrs["scores"].tolist(), strict=True)
            texts.append((entities_of(example.reference, pipe.key), list(scored)))

    def f_score(threshold: float) -> float:
        kept = ((gold, {e for e, score in found if score > threshold}) for gold, found in texts)
        return count(kept)[0].to_dict()["f"]

    best = max(_THRESHOLDS, key=f_score)
    for doc in docs:
        group = doc.spans[pipe.key]
        scored_spans = zip(group, group.attrs["scores"].tolist(), strict=True)
        doc.spans[pipe.key] = SpanGroup(doc, spans=[s for s, p in scored_spans if p > best])
    results = [Example(doc, eg.reference) for doc, eg in zip(docs, examples, strict=True)]
    return best, pipe.score(results)
