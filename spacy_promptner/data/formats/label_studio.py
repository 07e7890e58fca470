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
    get_name,
    get_offset,
    get_repeated,
    read_each,
)
from ..offsets import same_text
from ..records import Answer, Mention, Record
from ..source import Source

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
        # JSON-MIN has a row for each annotation of a task, and one for a task without any.
        self.has_ids = any_record(source, lambda row: row.get(_ID))

    def parse(self, source: Source, place: str, task: Fields) -> Iterator[Record]:
        """Yield a record for each annotation of the task."""
        if isinstance(task.get("data"), dict):
            data, given = task["data"], map(as_object, get_list(task, "annotations", "completions"))
            done = [a for a in given if not (a.get("was_cancelled") or a.get("skipped"))]
            answers = [(_answer(a, is_seen=True), get_list(a, "result")) for a in done]
        else:
            data = {key: value for key, value in task.items() if key not in _OWN_KEYS}
            results = [{"value": region} for region in _regions(task)]
            is_done = bool(results or task.get(_ID) or not self.has_ids)
            answers = [(_answer(task, is_seen=self.has_ids), results)] * is_done
        if not answers:
            source.lose(place, "tasks that were skipped or never annotated")
            return
        texts = {key: value for key, value in data.items() if isinstance(value, str)}
        if not texts:
            raise FieldError("it has no text")
        for answer, results in answers:
            by_field: dict[str, list[Mention]] = defaultdict(list)
            for target, mentions in _mentions(source, place, results).items():
                by_field[_find_field(texts, target, mentions)] += mentions
            for field, mentions in by_field.items():
                self.fields[field] += 1
                yield Record(place=place, text=texts[field], entities=mentions, answer=answer)
            if not by_field:
                self.without_spans.append((Record(place=place, entities=[], answer=answer), texts))
                yield self.without_spans[-1][0]


def _answer(annotation: Fields, is_seen: bool) -> Answer:
    return Answer(
        annotator=get_name(annotation, "completed_by", "annotator"),
        time=get_name(annotation, "updated_at", "created_at") or "",
        is_seen=is_seen,
        is_truth=bool(annotation.get("ground_truth")),
    )


def _mentions(source: Source, place: str, results: list[Any]) -> dict[str, list[Mention]]:
    """Give the spans, by the name of the tag that showed their text."""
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
