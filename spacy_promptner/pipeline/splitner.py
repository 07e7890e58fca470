"""The `splitner` factory and pipe."""

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab
from thinc.api import Model

from ..core.decoding import Overlap
from ..models.encoders.pretrained import keep_off_hub_kernels
from ..models.interface import Batch, SpanModel
from ..models.stages import Spans, as_spans
from ..preprocess.words import words_before
from .base import SpanPipe
from .stage_scores import count_stages, score_stages


class SplitNER(SpanPipe):
    """Detect spans and then classify them, and write them to `doc.spans`."""

    def __init__(self, vocab: Vocab, model: SpanModel, name: str, **settings: Any) -> None:
        super().__init__(vocab, model, name, **settings)
        stages = [stage for stage in ("detector", "classifier") if model.has_ref(stage)]
        if settings["candidates_key"] is None and stages == ["classifier"]:
            raise ValueError(
                f"'{name}' has no detector, so it needs spans to type. Set candidates_key in "
                f"[components.{name}] to the group that another component fills, such as 'ruler'."
            )
        if settings["candidates_key"] is not None and not stages:
            raise ValueError(
                f"'{name}' finds and types spans in one stage, so it cannot type given ones. "
                "Remove candidates_key, or train the classifier preset."
            )
        has = {"detector_{}_f": "detector" in stages, "classifier_{}_acc": bool(stages)}
        self._score_names = {**self._score_names, **has}

    def _batch(self, docs: list[Doc]) -> Batch:
        if self.cfg["candidates_key"] is None:
            return super()._batch(docs)
        return Batch(docs, self.labels, given=[self._given(doc) for doc in docs])

    def _given(self, doc: Doc) -> Spans:
        """Express the candidates in words, which leaves out the whitespace at their edges."""
        key = self.cfg["candidates_key"]
        if key not in doc.spans:
            raise ValueError(
                f"'{self.name}' types the spans in doc.spans['{key}'], but the Doc has only the "
                f"groups {sorted(doc.spans)}. Put a component that fills it, such as span_ruler "
                f"or span_finder, before '{self.name}', or correct candidates_key. To score on "
                'gold spans in training, give [corpora.dev] the "spacy-promptner.give_spans.v1" '
                "augmenter."
            )
        before = words_before(doc)
        bounds = [(before[span.start], before[span.end]) for span in doc.spans[key]]
        if any(start == end for start, end in bounds):
            warnings.warn(
                f"'{self.name}' leaves out spans of doc.spans['{key}'] that hold only whitespace.",
                stacklevel=1,
            )
        return as_spans(dict.fromkeys((start, end) for start, end in bounds if start < end))

    def _count_stages(self, examples: Sequence[Example]) -> Counter[str]:
        if not self.model.has_ref("classifier"):
            return Counter()
        return count_stages(self.model, examples, self.labels, self.key, self.cfg["overlap"])

    def _score_stages(self, counts: Counter[str]) -> dict[str, float]:
        return score_stages(counts, self.key)


@Language.factory(
    "splitner",
    assigns=["doc.spans"],
    default_config={
        "spans_key": "sc",
        "threshold": 0.5,
        "overlap": "nested",
        "set_ents": False,
        "candidates_key": None,
        "model": {
            "@architectures": "spacy-promptner.Split.v1",
            "detector": {
                "@architectures": "spacy-promptner.NestedDetector.v1",
                "encoder": {"@architectures": "spacy-promptner.Encoder.v1"},
            },
            "classifier": {"@architectures": "spacy-promptner.PooledClassifier.v1"},
        },
        "scorer": {"@scorers": "spacy-promptner.scorer.v1"},
    },
    default_score_weights={
        "spans_sc_f": 1.0,
        "spans_sc_p": 0.0,
        "spans_sc_r": 0.0,
        "detector_sc_f": 0.0,
        "classifier_sc_acc": 0.0,
    },
)
def make_splitner(
    nlp: Language,
    name: str,
    model: Model,
    spans_key: str,
    threshold: float,
    overlap: Overlap,
    set_ents: bool,
    candidates_key: str | None,
    scorer: Callable | None,
) -> SplitNER:
    keep_off_hub_kernels(nlp)
    settings = {"spans_key": spans_key, "threshold": threshold, "overlap": overlap}
    settings |= {"set_ents": set_ents, "candidates_key": candidates_key}
    return SplitNER(nlp.vocab, model, name, scorer=scorer, **settings)
