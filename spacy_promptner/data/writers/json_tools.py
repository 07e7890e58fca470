"""Tasks for Label Studio, doccano and Prodigy."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import Any
from xml.sax.saxutils import quoteattr

from ..json_records import SPAN_KEYS
from ..log import Log
from .tasks import Tasks

_MODEL = "spacy-promptner"
_DOCCANOS = {*SPAN_KEYS, "annotations", "offsets", "text"}
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


def label_studio(tasks: Tasks, log: Log) -> Iterator[str]:
    yield "["
    for number, task in enumerate(tasks()):
        results = [
            {
                "id": f"span{i}",
                "from_name": "label",
                "to_name": "text",
                "type": "labels",
                "value": {"start": a, "end": b, "text": task.text[a:b], "labels": [label]},
                **({} if score is None else {"score": score}),
            }
            for i, (a, b, label, score, _) in enumerate(task.spans, 1)
        ]
        answer: dict[str, Any] = {"result": results}
        if not task.is_gold:
            scores = [span.score for span in task.spans if span.score is not None]
            answer |= {"model_version": _MODEL} | ({"score": min(scores)} if scores else {})
        key = "annotations" if task.is_gold else "predictions"
        fields = {"data": {**task.details, "text": task.text}, key: [answer]}
        yield ("," if number else "") + "\n" + json.dumps(fields, ensure_ascii=False)
    yield "\n]\n"


def labelling_config(labels: Iterable[str]) -> list[str]:
    """Give the lines of the Label Studio config that shows our tasks."""
    return [
        "<View>",
        '  <Labels name="label" toName="text">',
        *(f"    <Label value={quoteattr(label)}/>" for label in labels),
        "  </Labels>",
        '  <Text name="text" value="$text"/>',
        "</View>",
    ]


def doccano(tasks: Tasks, log: Log) -> Iterator[str]:
    """Its page counts as a browser does. It keeps other keys, and exports them again."""
    for task in tasks():
        wide = [match.start() for match in _ASTRAL.finditer(task.text)]
        spans = [[*(i + bisect_left(wide, i) for i in span[:2]), span.label] for span in task.spans]
        details = {f"given {k}" if k in _DOCCANOS else k: v for k, v in task.details.items()}
        yield _line({**details, "text": task.text, "label": spans, "offsets": "utf-16"})


def prodigy(tasks: Tasks, log: Log) -> Iterator[str]:
    for task in tasks():
        starts = [start for start, _ in task.tokens]
        follows = [*starts[1:], len(task.text)]
        tokens = [
            {"text": task.text[a:b], "start": a, "end": b, "id": i, "ws": follows[i] > b}
            for i, (a, b) in enumerate(task.tokens)
        ]
        spans = [
            {"start": a, "end": b, "label": label, "text": task.text[a:b]}
            | {"token_start": bisect_left(starts, a), "token_end": bisect_left(starts, b) - 1}
            | ({} if task.is_gold else {"source": _MODEL})
            | ({} if score is None else {"score": score})
            for a, b, label, score, _ in task.spans
        ]
        answer = {"answer": "accept"} if task.is_gold else {}
        yield _line(
            {"text": task.text, "tokens": tokens, "spans": spans, "meta": task.details} | answer
        )


def _line(fields: dict[str, Any]) -> str:
    return json.dumps(fields, ensure_ascii=False) + "\n"
