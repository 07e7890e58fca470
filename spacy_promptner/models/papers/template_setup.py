"""Initialising the template model: its prompts and windows are sized from the data."""

import warnings
from bisect import bisect_right
from collections import Counter
from itertools import chain, pairwise
from math import ceil
from types import SimpleNamespace

import numpy

from ...core.entities import locates_only
from ...weights.encoder import Encoder, own_encoder
from ..architectures import inherited
from ..interface import Stage, Task
from .template_inputs import UNTAUGHT, collate, cut_text, encoder_of

_MIN_PROMPTS = 8
_MAX_PROMPTS = 50


def initialize(stage: Stage, task: Task) -> int:
    head, attrs, settings = stage.head, stage.head.attrs, stage.settings
    encoder = own_encoder(
        stage.encoder,
        "Template prompts pass through the encoder with the text",
        "use the listener preset, whose prompts are anchored",
    )
    input_width = stage.start_encoder(task)
    own = inherited(settings.sizes, head.cfg if task.inherits else {})
    width = own["width"] or input_width
    if width < 8 or width % 8:
        raise ValueError(f"The model's width is {width}. Set a multiple of 8, such as 256.")

    if task.inherits:
        attrs.update({name: max(value, attrs[name]) for name, value in _measure(task).items()})
        n_prompts = head.cfg["prompts"]
    else:
        attrs.update(_measure(task))
        n_prompts = settings.prompts or attrs["prompts_needed"]
        attrs["front"] = _add_prompts(encoder, n_prompts, settings)
    attrs["multilabel"] = task.multilabel
    encoder_of(stage).check(n_prompts)
    sizes = {
        **own,
        "width": width,
        "input_width": input_width,
        "n_labels": len(task.labels),
        "prompts": n_prompts,
        "prompt_length": len(attrs["front"]) // n_prompts,
        "locates_only": locates_only(task.labels),
    }
    head.build(sizes, head.make_for(sizes, task.labels, head.module, task.source_labels))
    _report_problems(stage, task)
    return input_width


def _measure(task: Task) -> dict[str, int]:
    """Find what the training sentences are like, since prompts learn to serve just those."""
    max_words = 0
    counts: list[int] = []
    overhangs = []
    for words, entities in task.gold():
        bounds = [*words.starts.tolist(), len(words)]
        max_words = max([max_words, *(end - start for start, end in pairwise(bounds))])
        ends = [bounds[bisect_right(bounds, entity.start)] for entity in entities]
        counts += Counter(ends).values()
        overhangs += [e.end - end for e, end in zip(entities, ends, strict=True) if e.end > end]
    # Reading past every sentence is dear, so it is done only where entities often run on.
    reach = max(overhangs) if len(overhangs) > 0.01 * sum(counts) else 0
    # The busiest sentence must fit, and nearly all should have two prompts for each entity.
    needed = max(max(counts) / 0.9, 2 * numpy.quantile(counts, 0.99)) if counts else _MAX_PROMPTS
    return {
        "words_seen": max_words + reach,
        "reach": reach,
        "prompts_needed": min(max(ceil(needed), _MIN_PROMPTS), _MAX_PROMPTS),
    }


def _add_prompts(encoder: Encoder, n_prompts: int, settings: SimpleNamespace) -> list[int]:
    """Give the encoder a vector for each slot, and list the ids of all the prompts' tokens."""
    soft = settings.template == "soft"
    ids = encoder.add_vectors(2 * n_prompts + soft)
    middle = [ids.pop()] if soft else []
    if settings.template == "hard":
        if not settings.hard_words.split():
            raise ValueError('A hard template needs words. Set hard_words, such as "is".')
        middle = list(chain(*encoder.collator.tokenizer(settings.hard_words.split())))
    return [piece for i in range(n_prompts) for piece in (ids[2 * i], *middle, ids[2 * i + 1])]


def _report_problems(stage: Stage, task: Task) -> None:
    n_entities, untaught, n_docs, n_sentences = 0, [], 0, 0
    for words, entities in task.gold():
        n_entities += len(entities)
        text = cut_text(stage, words)
        n_docs, n_sentences = n_docs + bool(words), n_sentences + len(text.bounds) - 1
        for start, end, *_ in collate(stage, text, entities)[1]:
            untaught.append(" ".join(words.texts[start:end])[:60])
    if untaught:
        problem = UNTAUGHT.format(samples=f", such as {untaught[:3]}")
        warnings.warn(f"{len(untaught)} of {n_entities} gold spans {problem}", stacklevel=1)
    if stage.settings.context and n_sentences < 1.1 * n_docs:
        warnings.warn(
            "The model reads context from a sentence's neighbours, but nearly every training Doc "
            "is one sentence. Train on whole documents, or set context = 0.",
            stacklevel=1,
        )
