"""Predictions on a Doc: writing them beside other components' spans, and reading them back."""

from collections.abc import Callable, Iterable
from math import isnan, nan
from typing import Any

import numpy
from spacy.tokens import Doc, Span, SpanGroup

from ..core.decoding import Scored, filter_overlap
from ..core.defaults import SPANS_KEY
from ..core.entities import Entity, contiguous, in_order
from ..core.parts import make_spans, own_id, parts_key, read_entities, replace_spans

# Scores are kept by place and label, twice. `Doc.user_data` outlives a group that is rebuilt, and
# the group's `attrs` outlive a `DocBin` that stores no user data.
PACKED_SCORES = "promptner.scores"


def write_spans(doc: Doc, key: str, scored: Scored, is_replaced: Callable[[Span], bool]) -> None:
    """Put the entities in the group, in the place of the spans that they replace."""
    group = doc.spans.get(key) or SpanGroup(doc)
    earlier = group.attrs.get("scores", ())
    earlier = earlier if len(earlier) == len(group) else [nan] * len(group)
    scores = _group_scores(doc, key)
    rows = []
    for span, theirs in zip(group, earlier, strict=True):
        if not is_replaced(span):
            rows.append((span, scores.get(_place(span), theirs)))
    scores = {place: scores[place] for span, _ in rows if (place := _place(span)) in scores}
    replace_spans(doc, key, [span for span, _ in rows])
    spans, parts = make_spans(doc, key, ordered := in_order(scored))
    if parts:
        doc.spans[parts_key(key)] = [*doc.spans.get(parts_key(key), ()), *parts]
    for span, entity in zip(spans, ordered, strict=True):
        rows.append((span, scored[entity]))
        scores[_place(span)] = scored[entity]
    rows.sort(key=lambda row: (row[0].start, -row[0].end))
    attrs: dict[str, Any] = {"scores": numpy.array([score for _, score in rows], "float32")}
    attrs[PACKED_SCORES] = {_name(*place): score for place, score in scores.items()}
    doc.spans[key] = SpanGroup(doc, name=key, spans=[x for x, _ in rows], attrs=group.attrs | attrs)
    _remember(doc, key, scores)


def write_ents(doc: Doc, scored: Scored, is_replaced: Callable[[Span], bool]) -> None:
    """Add the best contiguous entities that overlap neither each other nor one that stays."""
    others = {Entity(x.start, x.end, x.label_): x for x in doc.ents if not is_replaced(x)}
    kept = filter_overlap([*others, *contiguous(scored)], "flat")
    doc.ents = [others[entity] if entity in others else Span(doc, *entity[:3]) for entity in kept]


def entity_score(span: Span) -> float | None:
    """Give the probability that a component of ours gave the span and its label, or None."""
    doc, place = span.doc, _place(span)
    for key in doc.spans:
        if _name(*place) in _packed(doc, key) and key not in _scores_at(doc, *place[:2]):
            _remember(doc, key, _group_scores(doc, key))
    by_group = reversed(_scores_at(doc, *place[:2]).values())
    return next((own[place[2]] for own in by_group if place[2] in own), None)


def scored_groups(span: Span) -> list[str]:
    """Name the groups in which we scored a span on these characters, the latest first."""
    keys = reversed(_scores_at(span.doc, span.start_char, span.end_char))
    return [key for key in keys if key in span.doc.spans]


def spans_to_json(doc: Doc, spans_key: str | None = None) -> list[dict[str, Any]]:
    """List a group's spans as `annotate` writes them. Offsets count characters.

    spans_key: By default, the only group that has our scores, or else "sc".
    """
    if spans_key is None:
        ours = {
            key
            for key, group in doc.spans.items()
            if PACKED_SCORES in group.attrs or _packed(doc, key)
        }
        ours |= {key for _, by_group in _remembered(doc) for key in by_group if key in doc.spans}
        spans_key = ours.pop() if len(ours) == 1 else SPANS_KEY
    if spans_key not in doc.spans:
        raise ValueError(
            f"The Doc has no doc.spans['{spans_key}'], only {sorted(doc.spans)}. Run the pipeline "
            "on it first, or name one of these as spans_key."
        )
    scores, rows = _group_scores(doc, spans_key), []
    for span, entity in zip(doc.spans[spans_key], read_entities(doc, spans_key), strict=True):
        score = None if isnan(known := scores.get(_place(span), nan)) else round(known, 4)
        row = {"start": span.start_char, "end": span.end_char, "label": span.label_}
        rows.append(row | {"text": span.text, "score": score})
        if entity.gaps:
            parts = (doc[start:end] for start, end in entity.parts)
            rows[-1]["parts"] = [
                {"start": part.start_char, "end": part.end_char, "text": part.text}
                for part in parts
            ]
    return rows


def pack_scores(doc: Doc, key: str) -> None:
    """Keep a group's scores under one string, for a Doc whose user data must be plain JSON."""
    scores = {_name(*place): score for place, score in _group_scores(doc, key).items()}
    _remember(doc, key, {})
    doc.user_data.setdefault(PACKED_SCORES, {})[key] = scores


def _packed(doc: Doc, key: str) -> dict[str, float]:
    return doc.user_data.get(PACKED_SCORES, {}).get(key) or doc.spans[key].attrs.get(
        PACKED_SCORES, {}
    )


def _place(span: Span) -> tuple[int, int, str]:
    """An id tells apart the entities of one label that share a covering span."""
    name = own_id(span)
    return span.start_char, span.end_char, f"{span.label_}\n{name}" if name else span.label_


def _name(start: int, end: int, label: str) -> str:
    """A group's `attrs` are read back with strings as their only keys."""
    return f"{start} {end} {label}"


def _scores_at(doc: Doc, start: int, end: int) -> dict[str, dict[str, float]]:
    """Look up by group and label. With an extension's kind of key, `Doc.from_docs` moves them."""
    return doc.user_data.get(("._.", PACKED_SCORES, start, end), {})  # type: ignore[call-overload]


def _remembered(doc: Doc) -> Iterable[tuple[Any, dict[str, dict[str, float]]]]:
    items = doc.user_data.items()
    return [(k, v) for k, v in items if isinstance(k, tuple) and k[:2] == ("._.", PACKED_SCORES)]


def _group_scores(doc: Doc, key: str) -> dict[tuple[int, int, str], float]:
    scores = {}
    for span in doc.spans.get(key, ()):
        start, end, label = place = _place(span)
        score = _scores_at(doc, start, end).get(key, {}).get(label)
        if score is None:
            score = _packed(doc, key).get(_name(*place))
        if score is not None:
            scores[place] = score
    return scores


def _remember(doc: Doc, key: str, scores: dict[tuple[int, int, str], float]) -> None:
    """Replace a group's scores. The values are copied, since another Doc may share them."""
    data: dict[Any, Any] = doc.user_data
    data.get(PACKED_SCORES, {}).pop(key, None)
    for place, by_group in _remembered(doc):
        data[place] = {other: own for other, own in by_group.items() if other != key}
        if not data[place]:
            del data[place]
    for (start, end, label), score in scores.items():
        data.setdefault(("._.", PACKED_SCORES, start, end), {}).setdefault(key, {})[label] = score
