"""Train with `spacy promptner train`, then score the test split as raw text.

    python benchmarks/accuracy.py DATA OUTPUT litbank --epochs 5
    python benchmarks/accuracy.py DATA OUTPUT litbank --epochs 5 --preset listener
    python benchmarks/accuracy.py DATA OUTPUT litbank --epochs 5 --component splitner
    python benchmarks/accuracy.py DATA OUTPUT genia --epochs 2

DATA is laid out like project/assets. A run that results/accuracy.jsonl has is not repeated.
Time and memory mean something only with nothing else running.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import spacy
import typer
from ledger import Row, stored
from runs import convert, count_listed_names, join, outcomes, percent, predict_raw, train
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example

from spacy_promptner.core.defaults import ENCODER
from spacy_promptner.core.entities import Entity
from spacy_promptner.data.io.docbins import read_docs
from spacy_promptner.evaluation.reliability import reliability
from spacy_promptner.pipeline.scorer import entities_of, score_spans
from spacy_promptner.preprocess.words import by_letters

STAGES = ("detector_sc_f", "classifier_sc_acc")


def main(
    data: Path,
    output: Path,
    corpus: str,
    flags: Annotated[list[str] | None, typer.Argument(help="For `train`, after `--`.")] = None,
    epochs: int = 5,
    component: str = "promptner",
    preset: str = "default",
    encoder: str = ENCODER,
    seed: int = 0,
    name: Annotated[str, typer.Option(help="What to call a run that has flags.")] = "",
) -> None:
    if bool(flags) != bool(name):
        raise typer.BadParameter("Give a run --name and flags, or neither.")
    options = {"component": component, "preset": preset, "encoder": encoder}
    options |= {"epochs": str(epochs), "seed": str(seed)}
    parts = [corpus, component, name or preset, Path(encoder).name, str(epochs), str(seed)]

    def measure() -> Row:
        docs, folder = convert(corpus, data, output), output / "-".join(parts)
        given = [f"--{option}={value}" for option, value in options.items()]
        cost = train(docs, folder, [*given, *(flags or ())])
        nlp = spacy.load(folder / "model-best")
        results = score(nlp, component, list(read_docs(docs / "test.spacy", nlp.vocab)))
        if corpus == "litbank":
            results["found of 160 names"] = count_listed_names(nlp)
        return results | cost

    run = {"corpus": corpus, **options, "epochs": epochs, "seed": seed}
    run |= {"name": name, "flags": flags} if flags else {}
    for title, value in stored("accuracy", run, measure).items():
        print(f"{title}: {value}")


def score(nlp: Language, component: str, test: list[Doc]) -> Row:
    examples = predict_raw(nlp, test)
    joined = predict_raw(nlp, join(test, 80))
    scores = nlp.get_pipe(component).score(examples)  # type: ignore[attr-defined]
    return {
        "threshold": nlp.get_pipe_config(component)["threshold"],
        "dev F1": percent(nlp.meta["performance"]["spans_sc_f"]),
        "test F1": percent(scores["spans_sc_f"]),
        "test P, R": [percent(scores[f"spans_sc_{metric}"]) for metric in "pr"],
        "test F1, 80 to a doc": percent(score_spans(joined, spans_key="sc")["spans_sc_f"]),
        "calibration error": round(reliability(*outcomes(examples))["calibration_error"], 3),
        "recall, inside another": recall(examples, is_inner),
        "recall, over 12 words": recall(examples, lambda span: len(span) > 12),
        **{stage: percent(scores[stage]) for stage in STAGES if stage in scores},
    }


def is_inner(span: Span) -> bool:
    return any(
        other.start <= span.start and span.end <= other.end and len(other) > len(span)
        for other in span.doc.spans["sc"]
    )


def recall(examples: list[Example], wanted: Callable[[Span], bool]) -> str:
    hits = []
    for example in examples:
        found, spans = entities_of(example.predicted, "sc"), example.reference.spans["sc"]
        gold = (Entity(span.start, span.end, span.label_) for span in filter(wanted, spans))
        hits += [entity in found for entity in by_letters(example.reference, gold)]
    return f"{percent(sum(hits) / max(len(hits), 1))} ({sum(hits)} of {len(hits)})"


if __name__ == "__main__":
    typer.run(main)
