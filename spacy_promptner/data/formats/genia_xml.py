"""GENIA's term corpus: XML in which `<cons>` elements nest inside each `<sentence>`."""

import re
from collections.abc import Iterator

from ...core.entities import Bounds
from ..io.xml_files import XmlParser
from ..records import Mention, Record
from ..source import Source

_TERMS = ("cons", "term")
_OPENS = re.compile(rb"^\W*<(\?xml|!DOCTYPE|set|article|sentence)\b", re.MULTILINE)


def recognise(source: Source) -> bool:
    is_xml = source.suffix == ".xml" or _OPENS.search(source.data[:1000])
    return bool(is_xml) and re.search(rb"<sentence[\s>]", source.data) is not None


def read(source: Source) -> Iterator[Record]:
    """Split at whitespace and at every tag, and label each term with its `sem` as written."""
    handler = _Handler(source)
    handler.parser.feed(handler)
    yield from handler.records


class _Handler:
    """Builds records from the parser's events. Inner terms come before the terms around them."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.records: list[Record] = []
        self.n_articles = 0
        self.unclosed: list[tuple[str, int, str | None]] = []  # each element's tag, start and sem
        self.sentence: tuple[int, str] | None = None  # its depth and place
        self.runs: list[list[str]] = []  # its text, from one tag to the next
        self.length = 0
        self.mentions: list[Mention] = []
        self.pieces: list[Bounds] = []  # the untyped terms that a coordination is made of
        self.parser = XmlParser(source)

    @property
    def place(self) -> str:
        return self.parser.place

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.n_articles += tag == "article"
        if tag == "sentence" and self.sentence is None:
            self.sentence = (len(self.unclosed), self.place)
            self.runs, self.length, self.mentions, self.pieces = [], 0, [], []
        elif self.sentence and tag not in (*_TERMS, "w", "tok"):
            self.source.lose(self.place, f"<{tag}> elements, which are not GENIA's terms")
        self.unclosed.append((tag, self.length, attributes.get("sem")))
        self.runs.append([])

    def data(self, text: str) -> None:
        if self.sentence:
            self.runs[-1].append(text)
            self.length += len(text)
        elif text.strip() and self.unclosed[-1][0] not in ("bibliomisc", "PMID"):
            self.source.lose(self.place, "lines of text outside any <sentence>")

    def end(self, tag: str) -> None:
        _, start, label = self.unclosed.pop()
        self.runs.append([])
        if tag in _TERMS:
            self._add_term(start, label)
        if self.sentence and self.sentence[0] == len(self.unclosed):
            runs = ["".join(run) for run in self.runs]
            record = Record(
                place=self.sentence[1],
                text="".join(runs),
                words=" ".join(runs).split(),
                entities=self.mentions,
                document=f"article {self.n_articles}",
            )
            self.records.append(record)
            self.sentence = None

    def _add_term(self, start: int, label: str | None) -> None:
        if self.sentence is None:
            self.source.lose(self.place, "terms outside any sentence")
        elif not label and any(sem and sem[0] == "(" for *_, sem in self.unclosed):
            self.pieces = [*(x for x in self.pieces if x[0] < start), (start, self.length)]
        elif not label:
            self.source.lose(self.place, "spans without a label")
        elif label.startswith("("):
            self._add_coordination(start, label)
        else:
            self.mentions.append(Mention(start, self.length, label, place=self.place))

    def _add_coordination(self, start: int, sem: str) -> None:
        """In `[human] and [mouse] [genes]`, a piece that touches the first or last is shared."""
        text, labels = "".join(map("".join, self.runs)), sem.strip("()").split()[1:]
        runs: list[list[Bounds]] = []
        for piece in (piece for piece in self.pieces if piece[0] >= start):
            if not runs or text[runs[-1][-1][1] : piece[0]].strip():
                runs.append([])
            runs[-1].append(piece)
        self.pieces = [piece for piece in self.pieces if piece[0] < start]
        if "(" in sem[1:] or len(runs) != len(labels) or len(runs) < 2:
            self.source.lose(self.place, "coordinations whose terms cannot be told apart")
            return
        before, after = runs[0][:-1], runs[-1][1:]
        for own, label in zip([runs[0][-1:], *runs[1:-1], runs[-1][:1]], labels, strict=True):
            parts = *before, *own, *after
            self.mentions.append(Mention(parts[0][0], parts[-1][1], label, None, self.place, parts))
