"""The parts of a text that hold errors, each short enough to read at a glance."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from spacy.tokens import Doc

from ..core.entities import ELLIPSIS, Entity, in_order
from ..data.gold.places import locator
from ..preprocess.words import get_words, read_words, word_offsets
from .answers import Answers
from .errors import CONFIDENT, Error

_MAX_WORDS = 80


def find_passages(
    answers: Answers, errors: list[Error], compared: Answers | None = None
) -> Iterator[dict[str, Any]]:
    """Yield each sentence that has one of the errors, with its entities in its own characters.

    compared: A second model's answers, to give beside the first's.
    """
    if not errors:
        return
    text, locate = answers.doc.text, locator(answers.doc)
    characters = [i for i, character in enumerate(text) if not character.isspace()]
    sides = _mark_sides(answers, compared)
    cuts = find_cuts(answers.doc, [entity for side in sides.values() for entity in side])
    parts: dict[int, dict[str, list]] = defaultdict(lambda: defaultdict(list))
    for name, side in sides.items():
        for entity in in_order(sorted(side)):
            parts[bisect_right(cuts, entity.start) - 1][name].append(entity)
    for error in errors:
        parts[bisect_right(cuts, error.start) - 1]["errors"].append(error)
    for i, part in sorted(parts.items()):
        if not part["errors"]:
            continue
        first, last = characters[cuts[i]], characters[cuts[i + 1] - 1]

        def span(entity: Entity, first: int = first) -> dict[str, Any]:
            own = entity.moved(
                lambda k: characters[k] - first, lambda k: characters[k - 1] + 1 - first
            )
            several = {"parts": [{"start": a, "end": b} for a, b in own.parts]} if own.gaps else {}
            return {"start": own.start, "end": own.end, "label": own.label, **several}

        yield {
            "place": locate(cuts[i]),
            "offset": first,
            "text": text[first : last + 1],
            **{name: [span(x) | side[x] for x in part[name]] for name, side in sides.items()},
            "errors": [
                {
                    **error._asdict(),
                    "gold": error.gold and span(error.gold),
                    "predicted": error.predicted and span(error.predicted),
                    "confident": (error.score or 0) >= CONFIDENT,
                    "uncovered": error.gold in answers.uncovered,
                }
                for error in part["errors"]
            ],
        }


def with_text(span: dict[str, Any], passage: dict[str, Any]) -> dict[str, Any]:
    parts = span.get("parts", [span])
    return span | {"text": ELLIPSIS.join(passage["text"][x["start"] : x["end"]] for x in parts)}


def _mark_sides(first: Answers, second: Answers | None) -> dict[str, dict[Entity, dict[str, Any]]]:
    """Give each span its score, and if it is wrong or missed, the kind of its error.

    Gold that both models miss has the first one's kind.
    """
    sides: dict[str, dict[Entity, dict[str, Any]]] = {"gold": {x: {} for x in first.gold}}
    for name, answers in {"predicted": first, "compared": second}.items():
        if answers is None:
            continue
        sides[name] = {entity: {"score": score} for entity, score in answers.found.items()}
        for error in answers.errors:
            for side, entity in ("gold", error.gold), (name, error.predicted):
                if entity:
                    sides[side][entity].setdefault("kind", error.kind)
    return sides


def find_cuts(doc: Doc, entities: list[Entity]) -> list[int]:
    """Cut between sentences, and within very long ones, but never inside an entity."""
    words = get_words(doc)
    offsets, starts = word_offsets(doc), set(read_words(doc).starts.tolist())
    changes = [0] * (offsets[-1] + 2)
    for entity in entities:
        changes[entity.start + 1] += 1
        changes[entity.end] -= 1
    inside = list(accumulate(changes))
    cuts = [0]
    for i in range(1, len(words)):
        if (i in starts or i - cuts[-1] >= _MAX_WORDS) and not inside[offsets[i]]:
            cuts.append(i)
    return [offsets[i] for i in (*cuts, len(words))]
