"""Train with `spacy promptner train`, then score the test split: the tables of docs/results.md.

    python benchmarks/accuracy.py DATA OUTPUT litbank --epochs 5
    python benchmarks/accuracy.py DATA OUTPUT litbank --epochs 5 --preset listener
    python benchmarks/accuracy.py DATA OUTPUT genia --epochs 2

DATA is laid out like project/assets. A model that is already in OUTPUT is scored again and not
retrained. Time and memory mean something only with nothing else running.
"""

import os
import random
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import spacy
import srsly
import typer
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example

from spacy_promptner.data.corpus import read_docs
from spacy_promptner.evaluation.scorer import score_spans

SCRIPTS = Path(__file__).parents[1] / "project/scripts"
FIRST_NAMES = "Anne Charles Edith George Harriet James Lucy Martin Oliver Rachel Susan Walter Emma"
SURNAMES = "Abbott Barlow Carver Dawson Ellis Fletcher Gibbs Hobson Irving Jarvis Kemp Lowe Marsh"


def main(
    data: Path, output: Path, corpus: str, epochs: int = 5, preset: str = "default", seed: int = 0
) -> None:
    docs, run = output / corpus, output / f"{corpus}-{preset}-{epochs}-{seed}"
    if not (docs / "test.spacy").exists():
        if corpus == "genia":
            subprocess.run([sys.executable, SCRIPTS / "genia_split.py", data, docs], check=True)
        subprocess.run([sys.executable, SCRIPTS / "convert.py", corpus, data, docs], check=True)
    if not (run / "cost.json").exists():
        flags = [f"--epochs={epochs}", f"--preset={preset}", f"--seed={seed}"]
        srsly.write_json(run / "cost.json", train(docs, run, flags))

    nlp = spacy.load(run / "model-best")
    test = list(read_docs(docs / "test.spacy", nlp.vocab))
    examples = predict(nlp, test)
    joined = predict(nlp, [Doc.from_docs(test[i : i + 80]) for i in range(0, len(test), 80)])
    scores = score_spans(examples, spans_key="sc")
    results = {
        "cost": srsly.read_json(run / "cost.json"),
        "threshold": nlp.get_pipe_config("promptner")["threshold"],
        "dev F1": percent(nlp.meta["performance"]["spans_sc_f"]),
        "test P, R, F1": [percent(scores[f"spans_sc_{metric}"]) for metric in "prf"],
        "test F1, 80 to a doc": percent(score_spans(joined, spans_key="sc")["spans_sc_f"]),
        "recall, inside another": recall(examples, is_inner),
        "recall, over 12 words": recall(examples, lambda span: len(span) > 12),
    }
    if corpus == "litbank":
        results["found of 160 names"] = count_listed_names(nlp)
    srsly.write_json(run / "results.json", results)
    for name, value in results.items():
        print(f"{name}: {value}")


def train(docs: Path, run: Path, flags: list[str]) -> dict[str, float]:
    """Measure the whole command, from start-up to the saved model."""
    command = [sys.executable, "-m", "spacy", "promptner", "train", "--overwrite", *flags]
    started = time.monotonic()
    process = subprocess.Popen([*command, docs / "train.spacy", docs / "dev.spacy", run])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("Training failed.")
    return {
        "minutes": round((time.monotonic() - started) / 60, 1),
        "peak GB": round(usage.ru_maxrss * 1024 / 1e9, 2),  # Linux counts KiB
    }


def predict(nlp: Language, gold: list[Doc]) -> list[Example]:
    """Give the model the corpus's tokens and nothing else: no sentence boundaries."""
    bare = (Doc(nlp.vocab, words=[token.text for token in doc]) for doc in gold)
    return [Example(found, doc) for found, doc in zip(nlp.pipe(bare), gold, strict=True)]


def is_inner(span: Span) -> bool:
    return any(
        other.start <= span.start and span.end <= other.end and len(other) > len(span)
        for other in span.doc.spans["sc"]
    )


def recall(examples: list[Example], wanted: Callable[[Span], bool]) -> str:
    hits = []
    for example in examples:
        found = {(span.start, span.end, span.label_) for span in example.predicted.spans["sc"]}
        gold = filter(wanted, example.reference.spans["sc"])
        hits += [(span.start, span.end, span.label_) in found for span in gold]
    return f"{percent(sum(hits) / max(len(hits), 1))} ({sum(hits)} of {len(hits)})"


def count_listed_names(nlp: Language) -> int:
    names = [f"{first} {last}" for first in FIRST_NAMES.split() for last in SURNAMES.split()]
    names = random.Random(0).sample(names, 160)
    doc = nlp(f"The guests were {', '.join(names[:-1])} and {names[-1]}.")
    return len({span.text for span in doc.spans["sc"] if span.label_ == "PER"} & set(names))


def percent(share: float) -> float:
    return round(100 * share, 1)


if __name__ == "__main__":
    typer.run(main)
