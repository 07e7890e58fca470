"""Label Studio's JSON and JSON-MIN exports. Offsets count characters."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from ..json_records import (
    SPAN_KEYS,
    FieldError,
    Fields,
    any_record,
    as_object,
    get_list,
    get_offset,
    get_repeated,
    read_each,
)
from ..offsets import same_text
from ..records import Mention, Record
from ..source import Source

_FURTHER = "further annotations of a task, besides its ground truth or its latest"
_LINK = re.compile(r"(\w+://|/data/)\S+")
_ID = "annotation_id"
_OWN_KEYS = {"annotator", _ID, "created_at", "updated_at"}  # of JSON-MIN


def recognise(source: Source) -> bool:
    return any_record(source, lambda task: isinstance(task.get("data"), dict) or _regions(task))


def read(source: Source) -> Iterator[Record]:
    tasks = _Tasks(source)
    layout = "{data: {text}, annotations: [{result: [{value: {start, end, labels}}]}]}"
    records = list(read_each(source, tasks.parse, layout, SPAN_KEYS))
    # A task without spans does not show which of its fields is the text, but the others do.
    for record, texts in tasks.without_spans:
        record.text = texts[max(texts, key=lambda k: (tasks.fields[k], k == "text", len(texts[k])))]
    yield from records


class _Tasks:
    def __init__(self, source: Source) -> None:
        self.fields: Counter[str] = Counter()
        self.without_spans: list[tuple[Record, dict[str, str]]] = []
        # JSON-MIN has a row for each annotation of a task.
        rows = [(p, row) for p, row in source.json if isinstance(row, dict) and row.get(_ID)]
        rows.sort(key=lambda row: str(row[1].get("updated_at") or ""))
        self.latest = {str(row.get("id", place)): place for place, row in rows}

    def parse(self, source: Source, place: str, task: Fields) -> Iterator[Record]:
        if isinstance(task.get("data"), dict):
            data, annotation = task["data"], _choose(source, place, task)
            results = None if annotation is None else get_list(annotation, "result")
        elif task.get(_ID) and self.latest[str(task.get("id", place))] != place:
            source.lose(place, _FURTHER)
            return
        else:
            data = {key: value for key, value in task.items() if key not in _OWN_KEYS}
            results = [{"value": region} for region in _regions(task)]
            if not results and self.latest and not task.get(_ID):
                results = None
        if results is None:
            source.lose(place, "tasks that were skipped or never annotated")
            return
        texts = {key: value for key, value in data.items() if isinstance(value, str)}
        if not texts:
            raise FieldError("it has no text")
        by_field: dict[str, list[Mention]] = defaultdict(list)
        for target, mentions in _mentions(source, place, results).items():
            by_field[_find_field(texts, target, mentions)] += mentions
        for field, mentions in by_field.items():
            self.fields[field] += 1
            yield Record(place=place, text=texts[field], entities=mentions)
        if not by_field:
            self.without_spans.append((Record(place=place, entities=[]), texts))
            yield self.without_spans[-1][0]


def _mentions(source: Source, place: str, results: list[Any]) -> dict[str, list[Mention]]:
    """RETURNS: The spans, by the name of the tag that showed their text."""
    by_target = defaultdict(list)
    for result in results:
        value: Any = as_object(result).get("value")
        if not _is_region(value):
            source.lose(place, "choices, relations and other results that are not spans of text")
            continue
        bounds, text = (
            (get_offset(value, "start"), get_offset(value, "end")),
            get_repeated(value, "text"),
        )
        labels = (
            [value["labels"]] if isinstance(value["labels"], str) else get_list(value, "labels")
        )
        for label in labels or [""]:
            by_target[str(result.get("to_name"))].append(Mention(*bounds, label, text))
    return by_target


def _choose(source: Source, place: str, task: Fields) -> Fields | None:
    """Of several annotations, take the ground truth, or else the latest."""
    given = map(as_object, get_list(task, "annotations", "completions"))
    done = [a for a in given if not (a.get("was_cancelled") or a.get("skipped"))]
    if len(done) > 1:
        source.lose(place, _FURTHER, len(done) - 1)
    done.sort(key=lambda a: (bool(a.get("ground_truth")), str(a.get("updated_at") or "")))
    return done[-1] if done else None


def _regions(task: Fields) -> list[Fields]:
    """JSON-MIN puts the spans under the name of their control."""
    lists = (value for value in task.values() if isinstance(value, list))
    return [region for regions in lists for region in regions if _is_region(region)]


def _is_region(value: Any) -> bool:
    return isinstance(value, dict) and {"start", "end", "labels"} <= value.keys()


def _find_field(texts: dict[str, str], target: str, mentions: list[Mention]) -> str:
    """The name of a tag need not be that of the field that it shows."""

    def merit(key: str) -> tuple[int, bool, bool, int]:
        text = texts[key]
        n_found = sum(same_text(text[m.start : m.end], m.text) for m in mentions if m.text)
        return n_found, key == target, key == "text", len(text)

    field = max(texts, key=merit)
    if not merit(field)[0] and _LINK.fullmatch(texts[field]):
        raise FieldError(f"'{field}' holds a link to its text, and not the text itself")
    return field
