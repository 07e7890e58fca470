"""Label Studio's JSON and JSON-MIN exports. Offsets count characters."""

from collections.abc import Iterator
from typing import Any

from ..json_records import (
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

_OWN_KEYS = {"annotator", "annotation_id", "created_at", "updated_at"}  # of JSON-MIN


def recognise(source: Source) -> bool:
    return any_record(source, lambda task: isinstance(task.get("data"), dict) or _regions(task))


def read(source: Source) -> Iterator[Record]:
    layout = "{data: {text}, annotations: [{result: [{value: {start, end, labels}}]}]}"
    return read_each(source, _parse, layout)


def _parse(source: Source, place: str, task: Fields) -> Iterator[Record]:
    if isinstance(task.get("data"), dict):
        data, annotation = task["data"], _choose(source, place, task)
        results = None if annotation is None else get_list(annotation, "result")
    else:
        data = {key: value for key, value in task.items() if key not in _OWN_KEYS}
        results = [{"value": region} for region in _regions(task)]
        if not results and "annotation_id" in task and not task["annotation_id"]:
            results = None
    if results is None:
        source.lose(place, "tasks that were skipped or never annotated")
        return
    by_target: dict[str, list[Mention]] = {}
    for result in results:
        value: Any = as_object(result).get("value")
        if not _is_region(value):
            source.lose(place, "choices, relations and other results that are not spans of text")
            continue
        bounds = get_offset(value, "start"), get_offset(value, "end")
        labels = (
            [value["labels"]] if isinstance(value["labels"], str) else get_list(value, "labels")
        )
        mentions = [
            Mention(*bounds, label, get_repeated(value, "text")) for label in labels or [""]
        ]
        by_target.setdefault(str(result.get("to_name")), []).extend(mentions)
    for target, mentions in (by_target or {"text": []}).items():
        yield Record(place=place, text=_find_text(data, target, mentions), entities=mentions)


def _choose(source: Source, place: str, task: Fields) -> Fields | None:
    """Of several annotations, take the ground truth, or else the latest."""
    given = map(as_object, get_list(task, "annotations", "completions"))
    done = [a for a in given if not (a.get("was_cancelled") or a.get("skipped"))]
    if len(done) > 1:
        reason = "further annotations of a task, besides its ground truth or its latest"
        source.lose(place, reason, len(done) - 1)
    done.sort(key=lambda a: (bool(a.get("ground_truth")), str(a.get("updated_at") or "")))
    return done[-1] if done else None


def _regions(task: Fields) -> list[Fields]:
    """JSON-MIN puts the spans under the name of their control."""
    lists = (value for value in task.values() if isinstance(value, list))
    return [region for regions in lists for region in regions if _is_region(region)]


def _is_region(value: Any) -> bool:
    return isinstance(value, dict) and {"start", "end", "labels"} <= value.keys()


def _find_text(data: Fields, target: str, mentions: list[Mention]) -> str:
    """A result names the tag that shows its text, which need not be the name of the field."""
    texts = {key: value for key, value in data.items() if isinstance(value, str)}
    if not texts:
        raise FieldError("it has no text")

    def merit(key: str) -> tuple[int, bool, bool, int]:
        text = texts[key]
        n_found = sum(same_text(text[m.start : m.end], m.text) for m in mentions if m.text)
        return n_found, key == target, key == "text", len(text)

    return texts[max(texts, key=merit)]
