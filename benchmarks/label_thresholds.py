"""What a threshold for each label would gain over the one that `train` tunes.

    python benchmarks/label_thresholds.py MODEL DOCS

DOCS holds dev.spacy and test.spacy. Each half of dev is scored with the thresholds of the other.
"""

from pathlib import Path

import numpy
import spacy
import typer
from runs import outcomes, percent, predict, read
from spacy.training import Example

from spacy_promptner.core.metrics import Counts
from spacy_promptner.evaluation.sweep import THRESHOLDS
from spacy_promptner.pipeline.scorer import entities_of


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
    counts = numpy.zeros((len(labels), len(THRESHOLDS), 3), int)
    for example in examples:
        for entity in entities_of(example.y, "sc"):
            counts[labels.index(entity.label), :, 2] += 1
        for span, score, is_right in zip(example.x.spans["sc"], *outcomes([example]), strict=True):
            counts[labels.index(span.label_), numpy.less_equal(THRESHOLDS, score)] += is_right, 1, 0
    return counts


def total(counts: numpy.ndarray, picks: list[int]) -> numpy.ndarray:
    return counts[range(len(picks)), picks].sum(0)


def f1(sums: numpy.ndarray) -> float:
    return Counts(*sums).to_dict()["f"]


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
