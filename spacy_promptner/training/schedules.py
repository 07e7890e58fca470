"""Training in two stages: the encoder is frozen first, which shields it from untrained heads."""

from collections.abc import Callable, Iterator
from itertools import chain, islice, repeat
from typing import Any

from spacy.language import Language
from spacy.util import registry

from ..models.model import SpanModel
from ..weights.encoder import Encoder
from .optimizer import is_unresolved, warmup_decay_v1, warmup_steps


@registry.schedules("spacy-promptner.two_stages.v1")
def two_stages_v1(
    peak: float,
    total_steps: int | str,
    frozen: float = 0.1,
    scale: float = 1.5,
    warmup: float = 0.1,
) -> Iterator[float]:
    """Climb to the peak and fall to 0 in each stage. The first falls from `scale` times the peak.

    frozen: The first stage's share of the steps.
    """
    if is_unresolved(total_steps) or not _frozen_steps(frozen, int(total_steps)):
        return warmup_decay_v1(peak, total_steps, warmup)
    n_frozen = _frozen_steps(frozen, int(total_steps))
    rise = warmup_steps(warmup, n_frozen)
    rates = enumerate(islice(warmup_decay_v1(peak, n_frozen, warmup), n_frozen))
    first = (rate if step < rise else scale * rate for step, rate in rates)
    n_left = int(total_steps) - n_frozen
    return chain(first, warmup_decay_v1(peak, n_left, warmup) if n_left else repeat(0.0))


@registry.callbacks("spacy-promptner.freeze_first.v1")
def make_freeze_first_v1(
    frozen: float, total_steps: int
) -> Callable[[Language, dict[str, Any]], None]:
    """Freeze our components' own encoders for a share of the steps, then restart the optimizer."""
    n_frozen = _frozen_steps(frozen, total_steps)

    def before_update(nlp: Language, place: dict[str, Any]) -> None:
        for model in (getattr(pipe, "model", None) for _, pipe in nlp.pipeline):
            if isinstance(model, SpanModel) and not model.stage.is_exported:
                for block in (x for x in model.blocks.values() if isinstance(x, Encoder)):
                    block.module.requires_grad_(place["step"] >= n_frozen)
                if place["step"] == n_frozen:
                    model.updater.restart_optimizer()

    return before_update


def _frozen_steps(frozen: float, total_steps: int) -> int:
    if not 0 <= frozen <= 1:
        raise ValueError(f"frozen is {frozen}. Give a share of the steps from 0 to 1, such as 0.1.")
    return round(frozen * total_steps)
