"""Initialising the template model: its prompts and windows are sized from the data."""

import warnings
from bisect import bisect_right
from collections import Counter
from itertools import chain, pairwise
from math import ceil
from typing import Any, cast

import numpy
from thinc.api import Model

from ...core.entities import locates_only
from ...preprocess.words import get_words, read_words
from ..encoders.transformer import EncoderShim, own_encoder
from ..interface import Task
from ..shim import TorchShim
from ..warm_start import build_head, start_encoder
from .template_inputs import UNTAUGHT, collate, cut_text, encoder_of

_MIN_PROMPTS = 8
_MAX_PROMPTS = 50


def initialize(model: Model, task: Task) -> None:
    attrs, encoder = model.attrs, model.layers[0]
    shim = own_encoder(
        encoder,
        "Template prompts pass through the encoder with the text",
        "use the listener preset, whose prompts are anchored",
    )
    input_width = start_encoder(encoder, task)
    width = attrs["sizes"]["width"] or input_width
    if width < 8 or width % 8:
        raise ValueError(f"The model's width is {width}. Set a multiple of 8, such as 256.")

    if task.inherits:
        attrs.update({name: max(value, attrs[name]) for name, value in _measure(task).items()})
        n_prompts = model.shims[0].cfg["prompts"]
    else:
        attrs.update(_measure(task))
        n_prompts = attrs["settings"].prompts or attrs["prompts_needed"]
        attrs["front"] = _add_prompts(shim, n_prompts, attrs)
    attrs["multilabel"] = task.multilabel
    encoder_of(model).check(n_prompts)
    model.set_dim("nO", len(task.labels), force=True)
    sizes = {
        **attrs["sizes"],
        "width": width,
        "input_width": input_width,
        "n_labels": len(task.labels),
        "prompts": n_prompts,
        "prompt_length": len(attrs["front"]) // n_prompts,
        "locates_only": locates_only(task.labels),
    }
    build_head(cast(TorchShim, model.shims[0]), sizes, task)
    _report_problems(model, task)


def _measure(task: Task) -> dict[str, int]:
    """Find what the training sentences are like, since prompts learn to serve just those."""
    max_words = 0
    counts: list[int] = []
    overhangs = []
    for doc, entities in task.gold():
        words = read_words(doc)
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


def _add_prompts(shim: EncoderShim, n_prompts: int, attrs: dict[str, Any]) -> list[int]:
    """Give the encoder a vector for each slot, and list the ids of all the prompts' tokens."""
    soft = attrs["settings"].template == "soft"
    ids = shim.add_vectors(2 * n_prompts + soft)
    middle = [ids.pop()] if soft else []
    if attrs["settings"].template == "hard":
        if not attrs["settings"].hard_words.split():
            raise ValueError('A hard template needs words. Set hard_words, such as "is".')
        middle = list(chain(*shim.collator.tokenizer(attrs["settings"].hard_words.split())))
    return [piece for i in range(n_prompts) for piece in (ids[2 * i], *middle, ids[2 * i + 1])]


def _report_problems(model: Model, task: Task) -> None:
    n_entities, untaught, n_docs, n_sentences = 0, [], 0, 0
    for doc, entities in task.gold():
        n_entities += len(entities)
        words, text = get_words(doc), cut_text(model, doc)
        n_docs, n_sentences = n_docs + bool(words), n_sentences + len(text.bounds) - 1
        for start, end, *_ in collate(model, text, entities)[1]:
            untaught.append(doc[words[start].i : words[end - 1].i + 1].text[:60])
    if untaught:
        problem = UNTAUGHT.format(samples=f", such as {untaught[:3]}")
        warnings.warn(f"{len(untaught)} of {n_entities} gold spans {problem}", stacklevel=1)
    if model.attrs["settings"].context and n_sentences < 1.1 * n_docs:
        warnings.warn(
            "The model reads context from a sentence's neighbours, but nearly every training Doc "
            "is one sentence. Train on whole documents, or set context = 0.",
            stacklevel=1,
        )
