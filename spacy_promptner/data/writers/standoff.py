"""Tasks for brat and for INCEpTION, which take a folder with a file for each text."""

import re
import zlib
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate, pairwise

from ..log import Log, quote
from ..offsets import utf16_length
from .tasks import Marked, Task, Tasks, covering

_LAYER = "de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity"
_HEADER = f"#FORMAT=WebAnno TSV 3.3\n#T_SP={_LAYER}|value\n"
# INCEpTION has no discontinuous spans, so a relation leads from each part to the next.
_FRAGMENTS = f"#T_RL=webanno.custom.Fragment|label|BT_{_LAYER}\n"
_LINE = re.compile(r"[^\n]+")
_NAMED = {"\t": "t", "\n": "n", "\r": "r", "\f": "f", "\b": "b"}
_IN_TEXT = re.compile(r"[\\\x00-\x0a\x0c-\x1f]")
_IN_CELL = re.compile(r"[\\\[\]|_;*\t\n]|-(?=>)")


def brat(tasks: Tasks, log: Log) -> Iterator[tuple[str, str]]:
    """Yield each file's name and text. A suggestion's score goes in a note."""
    labels: set[str] = set()
    for number, task in enumerate(tasks(), 1):
        name, lines = _name(number, task), []
        text = task.text.replace("\r\n", "\n").replace("\r", "\n")
        pairs = [match.start() for match in re.finditer("\r\n", task.text)]
        if text != task.text:
            log.noted["texts whose line ends became line feeds"].add(name)
        for i, span in enumerate(task.spans, 1):
            bounds = ([offset - bisect_left(pairs, offset) for offset in x] for x in span.parts)
            labels.add(label := "_".join(span.label.split()))
            if label != span.label:
                log.noted["spans whose label got _ for its spaces"].add(quote(span.label))
            parts = [line for start, end in bounds for line in _LINE.finditer(text, start, end)]
            offsets = ";".join(f"{part.start()} {part.end()}" for part in parts)
            lines.append(f"T{i}\t{label} {offsets}\t{' '.join(part[0] for part in parts)}\n")
            if span.score is not None:
                lines.append(f"#{i}\tAnnotatorNotes T{i}\tscore {span.score}\n")
        yield f"{name}.txt", text
        yield f"{name}.ann", "".join(lines)
    sections = ["[entities]", *sorted(labels), "[relations]"]
    sections += ["<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>"]  # spans may nest
    yield "annotation.conf", "\n".join([*sections, "[events]", "[attributes]", ""])


def webanno(tasks: Tasks, log: Log) -> Iterator[tuple[str, str]]:
    for number, task in enumerate(tasks(), 1):
        name = f"{_name(number, task)}.tsv"
        if not task.words():
            log.lost["records without text"].add(name)
            continue
        if task.text[: task.words()[0][0]].strip(" "):
            log.noted["texts whose opening whitespace became spaces"].add(name)
        has_parts = any(span.gaps for span in task.spans)
        header = f"{_HEADER}{_FRAGMENTS * has_parts}\n"
        yield name, header + "".join(_sentences(task, has_parts))


def _name(number: int, task: Task) -> str:
    """The hash lets the files of several runs share a folder."""
    return f"text-{number:06}-{zlib.crc32(task.text.encode()):08x}"


def _sentences(task: Task, has_parts: bool) -> Iterator[str]:
    """A reader puts a line break between sentences, so any other gap goes into the first."""
    text, sentences = task.text, list(task.split())
    units = list(accumulate(map(utf16_length, text), initial=0))
    parts = [Marked(*part, span.label) for span in task.spans for part in span.parts]
    follows = [i > 0 for span in task.spans for i in range(len(span.parts))]
    covers, openings = iter(covering(task.words(), parts)), dict[int, str]()
    starts = [*(words[0][0] for words in sentences), len(text)]
    for i, (words, (first, last)) in enumerate(zip(sentences, pairwise(starts), strict=True), 1):
        last -= i < len(sentences) and text[last - 1] == "\n"
        yield "".join(f"\n#Text={_escape(_IN_TEXT, x)}" for x in text[first:last].split("\n"))
        for j, (start, end) in enumerate(words, 1):
            own = next(covers)
            linked = [k for k in own if follows[k] and k not in openings]
            openings |= {k: f"{i}-{j}" for k in own if k not in openings}
            cells = [[f"{_escape(_IN_CELL, parts[k].label)}[{k + 1}]" for k in own]]
            if has_parts:
                cells += [["fragment"] * len(linked)]
                cells += [[f"{openings[k - 1]}[{k}_{k + 1}]" for k in linked]]
            word = _escape(_IN_CELL, text[start:end]).replace("\r", "\\r")
            yield f"\n{i}-{j}\t{units[start]}-{units[end]}\t{word}\t"
            yield "".join(f"{'|'.join(cell) or '_'}\t" for cell in cells)
        yield "\n"


def _escape(reserved: re.Pattern[str], text: str) -> str:
    return reserved.sub(lambda match: "\\" + _NAMED.get(match[0], match[0]), text)
