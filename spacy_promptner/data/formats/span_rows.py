"""A table with a row for each span: its whole text, a start, an end and a label.

A row with no text has that of the row above.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ..gold.other_fields import add_row_fields
from ..io.field_names import ROW_COLUMNS
from ..io.json_values import FieldError, as_offset
from ..records import Answer, Mention, Record
from ..source import Source
from .common.json_records import SUGGESTED, Fields, get_name
from .common.tags import is_tag
from .prodigy import OVERRULED

_NUMBER = re.compile(r"\d{1,12}(\.0)?")
_MENTION = ("mention", "span", "span_text", "entity_text", "entity", "text")


def recognise(source: Source) -> bool:
    """A column file may have offsets too, but it has tags, and the offsets go past its tokens."""
    if not (names := _find_columns(source)):
        return False
    rows = [row for _, row in source.rows]
    for name in rows[0]:
        cells = [str(row[name] or "").strip() for row in rows]
        has_scheme = "O" in cells or any(cell[:2] in ("B-", "I-") for cell in cells)
        if has_scheme and 2 * sum(map(is_tag, cells)) > len(cells):
            return False
    ends = [(str(row[names["end"]]).strip(), str(row[names["text"]] or "")) for row in rows]
    fits = [float(end) <= len(text) + 1 for end, text in ends if text and _NUMBER.fullmatch(end)]
    has_lists = any(str(row[names["label"]]).startswith("[") for row in rows)
    return not has_lists and 2 * sum(fits) > len(fits)


def read(source: Source) -> Iterator[Record]:
    names = _find_columns(source)
    if not names:
        raise source.error(
            "", f"it is no table with the columns {', '.join(ROW_COLUMNS)}. Name them."
        )
    records: dict[tuple, Record] = {}
    suggestions: dict[str, list[Record]] = defaultdict(list)
    source.check_table()
    text, document, has_documents = "", None, "document" in source.options.field_names
    for place, row in source.rows:
        text = str(row[names["text"]]) if _is_filled(row[names["text"]]) else text
        if has_documents and _is_filled(row.get("doc_id")):
            document = str(row["doc_id"])
        answer = Answer(get_name(row, "annotator"))
        has_span = any(_is_filled(row.get(names[x])) for x in ("start", "end", "label"))
        mentions = [_mention(source, place, row, names)] if has_span else []
        new = Record(place=place, text=text, entities=mentions, answer=answer, document=document)
        if (
            any(_is_filled(row.get(x)) for x in ("score", "pattern"))
            and not source.wants_every_text
        ):
            suggestions[text].append(new)
        elif (record := records.setdefault((text, answer), new)) is not new:
            record.entities += mentions  # type: ignore[operator]
    unreviewed = _unreviewed(source, records.values(), suggestions)
    kept = [record for record in records.values() if record.text not in unreviewed]
    add_row_fields(source, kept, {*names.values(), "annotator"})
    yield from kept


def _unreviewed(
    source: Source, records: Iterable[Record], suggestions: dict[str, list[Record]]
) -> set[str]:
    """Give the texts with a suggestion on words that no person's row decides on.

    With --annotator, a suggestion counts only if it stands among a person's own rows.
    """
    decided: dict[str | None, set[tuple]] = defaultdict(set)
    people = set()
    for record in records:
        decided[record.text].update(mention[:2] for mention in record.entities)
        people.add((record.text, record.answer))
    texts = set()
    for text, rows in suggestions.items():
        own = [x for x in rows if source.options.annotator is None or (text, x.answer) in people]
        if text in decided and all(m[:2] in decided[text] for x in own for m in x.entities):
            source.lose(rows[0].place, OVERRULED, len(rows))
        else:
            source.lose(rows[0].place, SUGGESTED)
            texts.add(text)
    return texts


def _is_filled(cell: object) -> bool:
    return cell is not None and bool(str(cell).strip())


def _find_columns(source: Source) -> dict[str, str]:
    """Where two columns could hold the text, the other holds the mention."""
    header = source.rows[0][1] if source.rows else {}
    found = {role: [x for x in names if x in header] for role, names in ROW_COLUMNS.items()}
    if not all(found.values()):
        return {}
    found["text"].sort(key=lambda name: -sum(len(str(row.get(name))) for _, row in source.rows))
    names = {role: own[0] for role, own in found.items()}
    spare = (name for name in _MENTION if name in header and name not in names.values())
    return names | {"mention": next(spare, "")}


def _mention(source: Source, place: str, row: Fields, names: dict[str, str]) -> Mention:
    try:
        start, end = (as_offset(str(row.get(names[x])).strip()) for x in ("start", "end"))
    except FieldError as error:
        raise source.error(place, f"{error}. Correct it.") from error
    repeated = row.get(names["mention"])
    label = str(row.get(names["label"]) or "")
    return Mention(start, end, label, str(repeated) if repeated else None, place)
