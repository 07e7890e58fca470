"""The parts of a text that hold errors, each short enough to read at a glance."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from itertools import accumulate
from typing import Any

from spacy.tokens import Doc

from ..core.entities import Entity, in_order
from ..data.gold.places import locator
from ..preprocess.words import get_words, read_words, word_offsets
from .errors import CONFIDENT, Error

_MAX_WORDS = 80


def find_passages(
    doc: Doc, gold: Set[Entity], predicted: Mapping[Entity, float | None], errors: list[Error]
) -> Iterator[dict[str, Any]]:
    """Yield each sentence that has an error, with its entities in its own characters.

    The arguments count in `letter_offsets`.
    """
    if not errors:
        return
    text, locate = doc.text, locator(doc)
    characters = [i for i, character in enumerate(text) if not character.isspace()]
    cuts = find_cuts(doc, [*gold, *predicted])
    parts: dict[int, dict[str, list]] = defaultdict(lambda: defaultdict(list))
    for name, items in ("gold", in_order(sorted(gold))), ("predicted", in_order(predicted)):
        for entity in items:
            parts[bisect_right(cuts, entity.start) - 1][name].append(entity)
    for error in errors:
        parts[bisect_right(cuts, error.start) - 1]["errors"].append(error)
    for i, part in sorted(parts.items()):
        if not part["errors"]:
            continue
        first, last = characters[cuts[i]], characters[cuts[i + 1] - 1]

        def span(entity: Entity | None, first: int = first) -> dict[str, Any] | None:
            if entity is None:
                return None
            own = entity.moved(
                lambda k: characters[k] - first, lambda k: characters[k - 1] + 1 - first
            )
            several = {"parts": [{"start": a, "end": b} for a, b in own.parts]} if own.gaps else {}
            return {"start": own.start, "end": own.end, "label": own.label, **several}

        yield {
            "place": locate(cuts[i]),
            "offset": first,
            "text": text[first : last + 1],
            "gold": [span(entity) for entity in part["gold"]],
            "predicted": [{**(span(e) or {}), "score": predicted[e]} for e in part["predicted"]],
            "errors": [
                {**error._asdict(), "gold": span(error.gold), "predicted": span(error.predicted)}
                | {"confident": (error.score or 0) >= CONFIDENT}
                for error in part["errors"]
            ],
        }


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
