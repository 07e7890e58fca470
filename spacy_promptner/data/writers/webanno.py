"""Tasks for INCEpTION: a folder with a file of WebAnno TSV for each text."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from ..formats.webanno import GAP, usual_gap
from ..gold.offsets import utf16_length
from ..log import Log
from .tasks import Marked, Task, Tasks, covering, file_stem, named_files

_LAYER = "de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity"
_HEADER = f"#FORMAT=WebAnno TSV 3.3\n#T_SP={_LAYER}|value\n"
# INCEpTION has no discontinuous spans, so a relation leads from each part to the next.
_FRAGMENTS = f"#T_RL=webanno.custom.Fragment|label|BT_{_LAYER}\n"
# INCEpTION refuses a token or a sentence that starts or ends in one of these.
_FILLED = re.compile(r"[^\s\u200b-\u200f\u2060\ufeff](?s:.*[^\s\u200b-\u200f\u2060\ufeff])?")
_NAMED = {"\t": "t", "\n": "n", "\r": "r", "\f": "f", "\b": "b"}
_IN_TEXT = re.compile(r"[\\\x00-\x0a\x0c-\x1f]")
_IN_CELL = re.compile(r"[\\\[\]|_;*\t\n]|-(?=>)")


def webanno(tasks: Tasks, log: Log) -> Iterator[tuple[str, str]]:
    for number, task in enumerate(tasks(), 1):
        name = f"{file_stem(number, task.text)}.tsv"
        trimmed = (_FILLED.search(task.text, start, end) for start, end in task.tokens)
        task = task._replace(tokens=[match.span() for match in trimmed if match])
        if not task.words():
            log.lost["records without text"].add(name)
            continue
        if task.text[: task.words()[0][0]].strip(" "):
            log.noted["texts whose opening whitespace became spaces"].add(name)
        has_parts = any(span.gaps for span in task.spans)
        header = f"{_HEADER}{_FRAGMENTS * has_parts}\n"
        yield name, header + "".join(_sentences(task, has_parts))


def webanno_files(folder: Path) -> Iterator[Path]:
    for path in named_files(folder, ".tsv"):
        with path.open("rb") as file:
            if file.read(len(_HEADER)) == _HEADER.encode():
                yield path


def _sentences(task: Task, has_parts: bool) -> Iterator[str]:
    """The format keeps only the width of what follows a sentence, so a comment has the rest."""
    text, sentences = task.text, list(task.split())
    units = list(accumulate(map(utf16_length, text), initial=0))
    parts = [Marked(*part, span.label) for span in task.spans for part in span.parts]
    follows = [i > 0 for span in task.spans for i in range(len(span.parts))]
    covers, openings = iter(covering(task.words(), parts)), dict[int, str]()
    starts = [*(words[0][0] for words in sentences), len(text)]
    for i, words in enumerate(sentences, 1):
        first, last, following = words[0][0], words[-1][1], starts[i]
        if (gap := text[last:following]) != usual_gap(len(gap) * (i < len(sentences))):
            yield f"\n{GAP}{json.dumps(gap)}"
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
