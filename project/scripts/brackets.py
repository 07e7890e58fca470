"""The demo corpus's format, and an example of adding one: `[PER the owner of [FAC the inn]]`."""

import re
from collections.abc import Iterator

from spacy_promptner import Record, Source, formats

OPENER = re.compile(r"\[[A-Z]+ ")


@formats.register("brackets")
class Brackets:
    def recognise(self, source: Source) -> bool:
        return source.suffix == ".txt" and OPENER.search(source.text) is not None

    def read(self, source: Source) -> Iterator[Record]:
        for number, line in enumerate(source.text.split("\n"), 1):
            if not line.strip() or line.startswith("#"):
                continue
            text, opened, entities = "", [], []
            for part in re.split(rf"({OPENER.pattern}|\])", line.strip()):
                if OPENER.fullmatch(part):
                    opened.append((len(text), part[1:-1]))
                elif part == "]" and opened:
                    start, label = opened.pop()
                    entities.append((start, len(text), label))
                else:
                    text += part
            if opened or "[" in text or "]" in text:
                raise source.error(f"line {number}", "close each '[LABEL ' with one ']'.")
            yield Record(place=f"line {number}", text=text, entities=entities)
