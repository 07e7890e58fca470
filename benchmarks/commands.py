"""Time every command and public function on GermEval 2014, at a usual size and at ten times that.

    python benchmarks/commands.py DATA OUTPUT [NAME...]

`wiki` reads pages of a dump instead. Each runs in a new process with one thread, and its figures
are CPU seconds. What trains makes 10 updates for each model, so that what grows is its reading,
preparing and scoring. The others use a model of 100 updates, which is trained first. To measure a
row again, delete it from results/commands.jsonl.
"""

import bz2
import json
import os
import re
import resource
import shlex
import shutil
import subprocess
import sys
import sysconfig
from compileall import compile_dir
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple
from zipfile import ZipFile

import typer
from few_shot import DUMP
from ledger import Row, stored

import spacy_promptner
from spacy_promptner.data.io.docbins import write_docs
from spacy_promptner.preprocess.spacing import raw_text

STOPWATCH = Path(__file__).with_name("stopwatch.py")
CORPUS, FEW, PAGES = 1_000, 100, 20  # the usual sizes: sentences, sentences, and pages of a dump
BRIEFLY = "--lang de --training.max_steps 10"
KEYWORDS = "lang='de', overrides={'training.max_steps': 10}"
PRELUDE = """
import spacy, spacy_promptner as sp
from spacy.tokens import DocBin
docs = lambda name: list(DocBin().from_disk(name + '.spacy').get_docs(spacy.blank('de').vocab))
texts = open('texts.txt', encoding='utf-8').read().splitlines()
"""
# Ray's processes are not waited for, so their CPU time is read before they end.
ON_RAY = """
from spacy_promptner.annotate.clusters import connected
with connected('local'):
    import psutil, ray
    rows = ray.data.from_items([{'text': text} for text in texts])
    sp.annotate_dataset(rows, '../model', workers=1).take_all()
    others = psutil.Process().children(recursive=True)
    open('others', 'w').write(str(sum(sum(x.cpu_times()[:2]) for x in others)))
"""


class Case(NamedTuple):
    """work: The arguments of a command, or Python. It runs in the folder of one size's files."""

    size: int
    work: str


COMMANDS = {
    "convert": Case(CORPUS, "corpus.iob2 out/corpus.spacy --lang de"),
    "debug-data": Case(CORPUS, "corpus.iob2 dev.iob2 --lang de"),
    "sample": Case(CORPUS, "corpus.iob2 out/few.spacy --shots 10 --lang de"),
    "wiki": Case(PAGES, "dump.xml out/links.jsonl"),
    "init-config": Case(CORPUS, "out/config.cfg --train corpus.iob2 --lang de"),
    "train": Case(CORPUS, f"corpus.iob2 ../dev.iob2 out/run {BRIEFLY}"),
    "learning-curve": Case(FEW, f"dev.iob2 ../dev.iob2 out/curve --points 2 {BRIEFLY}"),
    "audit": Case(FEW, f"dev.iob2 out/list.jsonl -n 50 --folds 2 {BRIEFLY}"),
    "distill": Case(FEW, f"../model texts.jsonl out/student {BRIEFLY}"),
    "report": Case(FEW, "../model dev.iob2 --html out/report.html"),
    "tune": Case(FEW, "out/copy dev.iob2"),
    "export": Case(FEW, "../model out/export --dev dev.iob2"),
    "annotate": Case(FEW, "../model texts.jsonl out/entities.jsonl"),
    "select": Case(FEW, "../model texts.jsonl out/next.jsonl -n 50"),
}
FUNCTIONS = {
    "read_corpus()": Case(CORPUS, "sp.read_corpus('corpus.iob2', lang='de')"),
    "train()": Case(CORPUS, f"sp.train(docs('corpus'), '../dev.iob2', {KEYWORDS})"),
    "evaluate()": Case(FEW, "sp.evaluate(spacy.load('../model'), docs('dev'))"),
    "distill()": Case(FEW, f"sp.distill(spacy.load('../model'), texts, 'out/run', {KEYWORDS})"),
    "export()": Case(FEW, "sp.export(spacy.load('../model'), 'out/export', docs('dev'))"),
    "annotate_dataset()": Case(FEW, ON_RAY),
    "nlp.pipe()": Case(FEW, "[sp.spans_to_json(x) for x in spacy.load('../model').pipe(texts)]"),
}


def main(
    data: Path, output: Path, names: Annotated[list[str] | None, typer.Argument()] = None
) -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    compile_libraries()
    cases = COMMANDS | FUNCTIONS
    if not (output / "model").exists():
        prepare(data, output)
    print("| | Size | Seconds | Start-up | Encoder | Beyond the network | Peak GB |")
    print("|---" * 7 + "|")
    for name in names or cases:
        rows = [
            stored("commands", {"name": name, "times": n}, partial(measure, name, output / f"x{n}"))
            for n in (1, 10)
        ]
        cells = (" / ".join(pair) for pair in zip(*map(summary, rows), strict=True))
        print(f"| `{name}` | {cases[name].size:,} | {' | '.join(cells)} |")


def compile_libraries() -> None:
    """A user's pip does this, but `make install` does not. Start-up would be twice as long."""
    for folder in sysconfig.get_path("purelib"), Path(spacy_promptner.__file__).parent:
        compile_dir(folder, quiet=2, workers=0)


def prepare(data: Path, output: Path) -> None:
    """Write the files of both sizes, and train the model."""
    with ZipFile(data / "germeval2014/GermEval2014.zip") as archive:
        train, dev, test = (
            re.split(r"\n\s*\n", archive.read(f"GermEval2014/germ.{name}.iob2").decode().strip())
            for name in ("train", "dev", "test")
        )
    dump = bz2.decompress((data / DUMP).read_bytes()).decode()
    pages = re.findall(r"<page>.*?</page>", dump, re.DOTALL)
    for n in (1, 10):
        folder = output / f"x{n}"
        folder.mkdir(parents=True, exist_ok=True)
        for name, sentences in {"corpus": train[: n * CORPUS], "dev": test[: n * FEW]}.items():
            write(folder / f"{name}.iob2", sentences, "\n\n")
            docs = spacy_promptner.read_corpus(folder / f"{name}.iob2", lang="de")
            write_docs(docs, folder / f"{name}.spacy")
        write(folder / "texts.txt", texts := list(map(raw_text, docs)))
        write(folder / "texts.jsonl", [json.dumps({"text": text}) for text in texts])
        head, some = dump[: dump.index("<page>")], pages[:: 10 // n][: n * PAGES]
        write(folder / "dump.xml", [head, *some, "</mediawiki>"])
    write(output / "dev.iob2", dev[:FEW], "\n\n")
    command = "train x1/corpus.iob2 dev.iob2 run --lang de --training.max_steps 100 --overwrite"
    subprocess.run(
        [sys.executable, "-m", "spacy", "promptner", *command.split()], cwd=output, check=True
    )
    (output / "run/model-best").rename(output / "model")


def write(path: Path, parts: list[str], end: str = "\n") -> None:
    path.write_text("".join(part + end for part in parts), encoding="utf-8")


def measure(name: str, folder: Path) -> Row:
    shutil.rmtree(folder / "out", ignore_errors=True)
    shutil.copytree(folder.parent / "model", folder / "out/copy")
    if name in COMMANDS:
        work = ["-m", "spacy", "promptner", name, *shlex.split(COMMANDS[name].work)]
    else:
        work = ["-c", PRELUDE + FUNCTIONS[name].work]
    before = childrens_seconds()
    with (folder / "out/log").open("w") as log:
        command = [sys.executable, str(STOPWATCH), "out/spent", *work]
        subprocess.run(command, cwd=folder, stdout=log, stderr=log, check=True)
    total, spent = childrens_seconds() - before, json.loads((folder / "out/spent").read_text())
    spent["exit"] = total - spent.pop("until exit")
    if (others := folder / "others").exists():
        spent["workers"] = float(others.read_text())
        others.unlink()
    spent["seconds"] = total + spent.get("workers", 0)
    return {kind: round(figure, 2) for kind, figure in spent.items()}


def childrens_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def summary(row: Row) -> list[str]:
    """Start-up is the imports, loading models, and the exit. The network includes its updates."""
    start_up = sum(row.get(kind, 0) for kind in ("imports", "loading", "exit"))
    network = sum(row.get(kind, 0) for kind in ("encoder", "heads", "graphs", "updates"))
    return [
        f"{row['seconds']:.1f}",
        f"{start_up:.1f}",
        f"{row.get('encoder', 0) / row['seconds']:.0%}",
        f"{row['seconds'] - network - start_up:.1f}",
        f"{row['peak GB']:.1f}",
    ]


if __name__ == "__main__":
    typer.run(main)
