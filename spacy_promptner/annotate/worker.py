"""What every worker does: a chunk in, the bytes to write out."""

import json
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

from spacy.tokens import Doc

from .annotator import Annotator
from .inputs import Chunk
from .outputs import Annotated, Writer
from .records import RejectedError, check_text, parse, text_field
from .settings import Settings

GPU_CHUNKS = 16  # that a GPU gets at once: 4,096 sentences fill its batches


class Result(NamedTuple):
    """A chunk's output, a line of JSON for each reject, and the chunk's digest and position."""

    data: bytes
    rejects: bytes
    n_records: int
    n_spans: int
    digest: str
    position: int


class Work(NamedTuple):
    settings: Settings
    writer: Writer

    def do(self, annotator: Annotator, *chunks: Chunk) -> list[Result]:
        """Annotate the texts of some chunks together, and give each chunk's result."""
        read = list(map(self._read, chunks))
        with annotator.annotated([text for texts, _ in read for text in texts]) as every:
            docs = iter(every)
            return [
                self._result(chunk, others, islice(docs, len(texts)), annotator.key)
                for chunk, (texts, others) in zip(chunks, read, strict=True)
            ]

    def _read(self, chunk: Chunk) -> tuple[list[str | RejectedError], list[dict[str, Any]]]:
        """Give each record's text, and its other fields."""
        texts: list[str | RejectedError] = []
        others: list[dict[str, Any]] = []
        for entry in chunk.entries:
            fields = {}
            try:
                fields = parse(entry.line, self.settings)
                text = fields.pop(text_field(fields, self.settings))
                texts.append(check_text(text, self.settings))
            except RejectedError as error:
                texts.append(error)
            others.append(fields)
        return texts, others

    def _result(
        self,
        chunk: Chunk,
        others: list[dict[str, Any]],
        docs: Iterable[Doc | RejectedError],
        key: str,
    ) -> Result:
        records, reasons = {}, {}
        for i, doc in enumerate(docs):
            if isinstance(doc, RejectedError):
                reasons[i] = str(doc)
            else:
                records[i] = Annotated(chunk.entries[i], others[i], doc)
        data = self._encode(records, reasons, key)
        n_spans = sum(len(record.doc.spans[key]) for record in records.values())

        rejects = []
        for i, reason in sorted(reasons.items()):
            place, line, _ = chunk.entries[i]
            identity = others[i].get("id")
            named = {"id": identity} if isinstance(identity, str | int) else {}
            reject = {"place": place, **named, "reason": reason, "record": line}
            rejects.append(f"{json.dumps(reject, ensure_ascii=False)}\n")
        # A lone surrogate becomes JSON's escape for it.
        refused = "".join(rejects).encode(errors="backslashreplace")
        return Result(data, refused, len(records), n_spans, chunk.digest, chunk.position)

    def _encode(self, records: dict[int, Annotated], reasons: dict[int, str], key: str) -> bytes:
        """Move to `reasons` any record that the format cannot hold."""
        try:
            return self.writer.encode(list(records.values()), key) if records else b""
        except (ValueError, TypeError, OverflowError):
            n_before = len(records)
            for i, record in list(records.items()):
                try:
                    self.writer.encode([record], key)
                except (ValueError, TypeError, OverflowError) as error:
                    del records[i]
                    reasons[i] = f"The output cannot hold its fields ({error}). Write .jsonl."
            if len(records) == n_before:
                raise
            return self._encode(records, reasons, key)
