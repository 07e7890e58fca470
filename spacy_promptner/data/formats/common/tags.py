"""Entities from tags in IOB1, IOB2, BIOES, BILOU or BMES. A cell may hold several tags."""

import re
from collections.abc import Iterable
from functools import lru_cache

from ....core.entities import Entity
from ...log import Tally, quote
from ...records import MAX_NESTING
from ...source import Source

UNLABELLED = "ENTITY"
BLANKS = ("", "_", "-")

_TAG = re.compile(r"([BIESLUM])[-_](\S.*)|(?-i:([BIES]))", re.IGNORECASE)
_BETWEEN = re.compile(r"(?: ?[|,;+/#] ?| )(?=[BIESLUM][-_]|[O_](?:[|,;+/# ]|$))", re.IGNORECASE)
_SYNONYMS = {"M": "I", "L": "E", "U": "S"}
_ORDER = "IEBS"  # of the tags in a cell: an entity that goes on is outside one that ends


@lru_cache(maxsize=4096)
def _parse(cell: str) -> tuple[tuple[str, str], ...] | None:
    """Give the prefix and label of each tag other than O, or None if the cell is not tags."""
    tags = []
    for part in _BETWEEN.split(cell):
        if match := _TAG.fullmatch(part):
            prefix = (match[1] or match[3]).upper()
            tags.append((_SYNONYMS.get(prefix, prefix), match[2] or ""))
        elif part not in ("O", "o", *BLANKS):
            return None
    return tuple(sorted(tags, key=lambda tag: _ORDER.index(tag[0])))


def is_tag(cell: str) -> bool:
    return cell not in BLANKS and _parse(cell) is not None


def labels_in(cell: str) -> list[str]:
    return [label for _, label in _parse(cell) or ()]


class TagReader:
    """Decodes a file's sentences. Call `finish` after the last, when its scheme is known."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.n_begun = 0
        self.unbegun: list[str] = []
        self.unlabelled = Tally()
        self.has_labels = False

    def entities(self, cells: Iterable[tuple[str, str]]) -> list[Entity]:
        """Decode one layer of one sentence, from the place and the cell of each word."""
        entities: list[Entity] = []
        unended: dict[str, list[int]] = {}  # by label, outermost first
        for i, (place, cell) in enumerate(cells):
            previous, unended = unended, {}
            for prefix, label in self._tags(place, cell):
                if prefix in "IE" and previous.get(label):
                    index = previous[label].pop(0)
                    entities[index] = entities[index]._replace(end=i + 1)
                else:
                    index = len(entities)
                    entities.append(Entity(i, i + 1, label or UNLABELLED))
                    self._count_start(place, prefix, label)
                if prefix in "BI":
                    unended.setdefault(label, []).append(index)
        return entities

    def finish(self) -> None:
        if self.unlabelled.count and self.has_labels:
            raise self.source.error(
                self.unlabelled.places[0],
                "this tag has no label, although others have. Write it as B-LABEL or I-LABEL, "
                "or remove the line if it is a title.",
            )
        if self.unlabelled.count:
            what = f"entities whose tags have no label, named {UNLABELLED}"
            self.source.note(self.unlabelled.places[0], what, self.unlabelled.count)
        if len(self.unbegun) <= self.n_begun:  # in IOB1, most entities open with I-
            for place in self.unbegun:
                self.source.note(
                    place, "entities without a B- tag, as where an empty line cuts one"
                )

    def _tags(self, place: str, cell: str) -> tuple[tuple[str, str], ...]:
        tags = _parse(cell)
        if tags is None:
            raise self.source.error(
                place,
                f"{quote(cell)} is not a tag. Write O, or a label after one of B-, I-, E-, S-, L- "
                "and U-. If the line is a title or a header, remove it. If its token holds a "
                "space, separate the columns with tabs.",
            )
        if len(tags) > MAX_NESTING:
            raise self.source.error(
                place, f"a word has over {MAX_NESTING} tags, which is the limit. Remove some."
            )
        return tags

    def _count_start(self, place: str, prefix: str, label: str) -> None:
        if prefix in "IE":
            self.unbegun.append(place)
        else:
            self.n_begun += 1
        if label:
            self.has_labels = True
        else:
            self.unlabelled.add(place)
