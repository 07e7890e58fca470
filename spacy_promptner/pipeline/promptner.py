"""The `promptner` factory and pipe."""

from collections.abc import Callable

from spacy.language import Language
from thinc.api import Model

from ..core.decoding import Overlap
from ..models.encoders.pretrained import keep_off_hub_kernels
from .base import SpanPipe


class PromptNER(SpanPipe):
    """Locate and type entities with prompt slots, and write them to `doc.spans`."""


@Language.factory(
    "promptner",
    assigns=["doc.spans"],
    default_config={
        "spans_key": "sc",
        "threshold": 0.5,
        "overlap": "nested",
        "set_ents": False,
        "model": {
            "@architectures": "spacy-promptner.Anchored.v1",
            "encoder": {"@architectures": "spacy-promptner.Encoder.v1"},
        },
        "scorer": {"@scorers": "spacy-promptner.scorer.v1"},
    },
    default_score_weights={"spans_sc_f": 1.0, "spans_sc_p": 0.0, "spans_sc_r": 0.0},
)
def make_promptner(
    nlp: Language,
    name: str,
    model: Model,
    spans_key: str,
    threshold: float,
    overlap: Overlap,
    set_ents: bool,
    scorer: Callable | None,
) -> PromptNER:
    keep_off_hub_kernels(nlp)
    return PromptNER(
        nlp.vocab,
        model,
        name,
        spans_key=spans_key,
        threshold=threshold,
        overlap=overlap,
        set_ents=set_ents,
        scorer=scorer,
    )
