"""The threshold that scores best on development data."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import minibatch

from ..entities import Entity
from ..evaluation.metrics import count
from ..evaluation.scorer import entities_of
from ..words import letter_offsets

# From the middle outwards, so that a tie goes to the least extreme threshold.
_THRESHOLDS = sorted((step / 20 for step in range(1, 20)), key=lambda t: abs(t - 0.5))


def tune_threshold(
    nlp: Language, name: str, examples: Sequence[Example]
) -> tuple[float, dict[str, Any]]:
    """RETURNS: The best threshold and the component's scores there. The pipe is unchanged.

    The model runs once, and its candidates are decoded at every threshold.
    """
    pipe: Any = nlp.get_pipe(name)
    from_here = nlp.pipe_names[nlp.pipe_names.index(name) :]
    docs, candidates = [], []
    stages: Counter[str] = Counter()
    for batch in minibatch(examples, nlp.batch_size):
        ready = list(nlp.pipe((eg.predicted.copy() for eg in batch), disable=from_here))
        candidates += pipe._propose(ready)
        stages += pipe._count_stages(_paired(ready, batch))
        for doc in ready:
            doc.user_data.clear()  # a transformer's tensors
        docs += ready
    texts = [
        (entities_of(example.reference, pipe.key), letter_offsets(doc), proposed)
        for example, doc, proposed in zip(examples, docs, candidates, strict=True)
        if pipe.key in example.reference.spans
    ]

    def f_score(threshold: float) -> float:
        pairs = (
            (gold, {Entity(at[s], at[e], label) for s, e, label in pipe._decode(found, threshold)})
            for gold, at, found in texts
        )
        return count(pairs)[0].to_dict()["f"]

    best = max(_THRESHOLDS, key=f_score)
    pipe.set_annotations(docs, [pipe._decode(found, best) for found in candidates])
    return best, pipe._score(_paired(docs, examples), stages)


def _paired(docs: list[Doc], examples: Sequence[Example]) -> list[Example]:
    return [Example(doc, eg.reference) for doc, eg in zip(docs, examples, strict=True)]
