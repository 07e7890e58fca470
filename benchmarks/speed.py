"""Words per second of saved pipelines on the same Docs, as ratios to the first.

    python benchmarks/speed.py OUTPUT/litbank/test.spacy MODEL [MODEL ...] --rounds 3

The pipelines take turns, so that a change in the machine's speed falls on all alike, and each
gets the median of its rounds. Run nothing else meanwhile.
"""

import time
from pathlib import Path
from statistics import median

import spacy
import typer
from runs import predict

from spacy_promptner.data.docbins import read_docs


def main(docs: Path, models: list[Path], rounds: int = 3) -> None:
    pipelines = {path: spacy.load(path) for path in models}
    gold = list(read_docs(docs, spacy.blank("en").vocab))
    seconds: dict[Path, list[float]] = {path: [] for path in models}
    for nlp in pipelines.values():
        predict(nlp, gold[:20])
    n_spans = {}
    for _ in range(rounds):
        for path, nlp in pipelines.items():
            started = time.monotonic()
            examples = predict(nlp, gold)
            seconds[path].append(time.monotonic() - started)
            n_spans[path] = sum(len(example.predicted.spans["sc"]) for example in examples)
    n_words, first = sum(map(len, gold)), median(seconds[models[0]])
    for path, times in seconds.items():
        typical = median(times)
        rate = f"{n_words / typical:.0f} words/s, {first / typical:.2f}x"
        print(f"{path}: {typical:.1f} s, {rate}, {n_spans[path]} spans")


if __name__ == "__main__":
    typer.run(main)
