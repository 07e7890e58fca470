"""Train with `spacy promptner train`, then score the test split: the tables of docs/results.md.

    python benchmarks/accuracy.py DATA OUTPUT litbank --epochs 5
    python benchmarks/accuracy.py DATA OUTPUT litbank --epochs 5 --preset listener
    python benchmarks/accuracy.py DATA OUTPUT litbank --epochs 5 --component splitner
    python benchmarks/accuracy.py DATA OUTPUT genia --epochs 2

DATA is laid out like project/assets. A model that is already in OUTPUT is scored again and not
retrained. Time and memory mean something only with nothing else running.
"""

from collections.abc import Callable
from pathlib import Path

import spacy
import srsly
import typer
from runs import convert, count_listed_names, percent, predict, train
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import minibatch

from spacy_promptner.data.docbins import read_docs
from spacy_promptner.evaluation.reliability import reliability
from spacy_promptner.evaluation.scorer import score_spans

STAGES = ("detector_sc_f", "classifier_sc_acc")


def main(
    data: Path,
    output: Path,
    corpus: str,
    epochs: int = 5,
    component: str = "promptner",
    preset: str = "default",
    seed: int = 0,
) -> None:
    docs = convert(corpus, data, output)
    run = output / f"{corpus}-{component}-{preset}-{epochs}-{seed}"
    flags = {"epochs": epochs, "component": component, "preset": preset, "seed": seed}
    cost = train(docs, run, [f"--{name}={value}" for name, value in flags.items()])

    nlp = spacy.load(run / "model-best")
    test = list(read_docs(docs / "test.spacy", nlp.vocab))
    examples = predict(nlp, test)
    joined = predict(nlp, [Doc.from_docs(p, exclude=["user_data"]) for p in minibatch(test, 80)])  # type: ignore[call-arg]
    scores = nlp.get_pipe(component).score(examples)  # type: ignore[attr-defined]
    results = {
        "cost": cost,
        "threshold": nlp.get_pipe_config(component)["threshold"],
        "dev F1": percent(nlp.meta["performance"]["spans_sc_f"]),
        "test P, R, F1": [percent(scores[f"spans_sc_{metric}"]) for metric in "prf"],
        "test F1, 80 to a doc": percent(score_spans(joined, spans_key="sc")["spans_sc_f"]),
        "calibration error": calibration_error(examples),
        "recall, inside another": recall(examples, is_inner),
        "recall, over 12 words": recall(examples, lambda span: len(span) > 12),
    }
    results |= {name: percent(scores[name]) for name in STAGES if name in scores}
    if corpus == "litbank":
        results["found of 160 names"] = count_listed_names(nlp)
    srsly.write_json(run / "results.json", results)
    for name, value in results.items():
        print(f"{name}: {value}")


def calibration_error(examples: list[Example]) -> float:
    scores, right = [], []
    for example in examples:
        gold = {(span.start, span.end, span.label_) for span in example.reference.spans["sc"]}
        found = example.predicted.spans["sc"]
        scores += found.attrs["scores"].tolist()
        right += [(span.start, span.end, span.label_) in gold for span in found]
    return round(reliability(scores, right)["calibration_error"], 3)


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


if __name__ == "__main__":
    typer.run(main)
