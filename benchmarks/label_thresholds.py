"""What a threshold for each label would gain over the one that `train` tunes.

    python benchmarks/label_thresholds.py MODEL DOCS

DOCS holds dev.spacy and test.spacy. Each half of dev is scored with the thresholds of the other.
"""

from pathlib import Path

import numpy
import spacy
import typer
from runs import percent, predict, read
from spacy.training import Example

THRESHOLDS = numpy.arange(1, 18) / 20


def main(model: Path, docs: Path) -> None:
    nlp = spacy.load(model)
    ((_, pipe),) = nlp.pipeline
    pipe.cfg["threshold"] = THRESHOLDS[0]  # type: ignore[attr-defined]
    labels = pipe.labels  # type: ignore[attr-defined]
    dev, test = (predict(nlp, read(docs / f"{split}.spacy")) for split in ("dev", "test"))
    middle = len(dev) // 2
    first, second, held_out = (tally(part, labels) for part in (dev[:middle], dev[middle:], test))
    for name, tune in (("One threshold", shared), ("One for each label", separate)):
        crossed = f1(total(first, tune(second)) + total(second, tune(first)))
        tested = f1(total(held_out, tune(first + second)))
        print(f"{name}: dev F1 {percent(crossed)}, test F1 {percent(tested)}")


def tally(examples: list[Example], labels: list[str]) -> numpy.ndarray:
    """RETURNS (labels, thresholds, 3): The spans that are right, returned and gold."""
    counts = numpy.zeros((len(labels), len(THRESHOLDS), 3))
    for example in examples:
        gold = {(span.start, span.end, span.label_) for span in example.y.spans["sc"]}
        for _, _, label in gold:
            counts[labels.index(label), :, 2] += 1
        found = example.x.spans["sc"]
        for span, score in zip(found, found.attrs["scores"], strict=True):
            is_right = (span.start, span.end, span.label_) in gold
            counts[labels.index(span.label_), score >= THRESHOLDS] += (is_right, 1, 0)
    return counts


def total(counts: numpy.ndarray, picks: list[int]) -> numpy.ndarray:
    return counts[range(len(picks)), picks].sum(0)


def f1(sums: numpy.ndarray) -> float:
    right, returned, gold = sums
    return float(2 * right / (returned + gold))


def shared(counts: numpy.ndarray) -> list[int]:
    options = ([pick] * len(counts) for pick in range(len(THRESHOLDS)))
    return max(options, key=lambda picks: f1(total(counts, picks)))


def separate(counts: numpy.ndarray) -> list[int]:
    """Start from the shared threshold, and move one label's at a time, twice over."""
    best = shared(counts)
    for label in [*range(len(counts))] * 2:
        options = ([*best[:label], pick, *best[label + 1 :]] for pick in range(len(THRESHOLDS)))
        best = max(best, *options, key=lambda picks: f1(total(counts, picks)))
    return best


if __name__ == "__main__":
    typer.run(main)
