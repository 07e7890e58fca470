"""The peak memory of `wiki` on the sample dump, and on ten times its pages.

    python benchmarks/wiki_memory.py DATA OUTPUT

Each copy gives its longer words another ending, so that it brings new ones.
"""

import bz2
import re
from pathlib import Path

import typer
from few_shot import DUMP
from runs import run_spacy


def main(data: Path, output: Path) -> None:
    dump = bz2.decompress((data / DUMP).read_bytes()).decode()
    first, last = dump.index("<page>"), dump.rindex("</mediawiki>")
    for n_copies in (1, 10):
        folder = output / f"wiki-{n_copies}"
        folder.mkdir(parents=True, exist_ok=True)
        pages = "".join(respell(dump[first:last], i) for i in range(n_copies))
        (folder / "dump.xml").write_text(dump[:first] + pages + dump[last:], encoding="utf-8")
        cost = run_spacy(["promptner", "wiki", folder / "dump.xml", folder / "links.jsonl"], folder)
        print(f"{n_copies} times the pages: {cost}")


def respell(pages: str, copy: int) -> str:
    return re.sub(r"(?<= )[a-z]{5,}(?= )", lambda word: word[0] + "s" * copy, pages)


if __name__ == "__main__":
    typer.run(main)
