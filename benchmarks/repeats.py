"""Count the gold mentions of whole documents that are missed although their string is found.

    python benchmarks/repeats.py DATA OUTPUT litbank MODEL [--split test]
    python benchmarks/repeats.py DATA OUTPUT conll2003 MODEL [--split test]

MODEL is a pipeline that was trained on the corpus. It is tuned in memory on dev's raw text: with
no strength for repeats, on the documents, and on their sentences one at a time.
"""

import sys
from collections import defaultdict
from pathlib import Path

import spacy
import typer
from ledger import Row, stored
from runs import SCRIPTS, convert, join, percent, read, spaced
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from spacy_promptner.evaluation.reliability import reliability
from spacy_promptner.evaluation.sweep import Sweep
from spacy_promptner.evaluation.tuning import calibrate, tune_repeats


def main(data: Path, output: Path, corpus: str, model: Path, split: str = "dev") -> None:
    nlp = spacy.load(model)

    def measure() -> Row:
        docs = convert(corpus, data, output)
        dev = sweep_over(nlp, documents(corpus, data, docs, "dev"))
        scored = dev if split == "dev" else sweep_over(nlp, documents(corpus, data, docs, split))
        sentences = sweep_over(nlp, list(map(spaced, read(docs / "dev.spacy"))))
        row = {}
        for name, sweep, strength in [
            ("none", dev, 0.0),
            ("tuned on documents", dev, None),
            ("tuned on sentences", sentences, None),
        ]:
            sweep.pipe.cfg["repeats"] = strength
            tune_repeats(sweep)
            calibrate(sweep)
            row[name] = outcome(scored, sweep.best_threshold())
        return row

    run = {"corpus": corpus, "split": split, "component": nlp.pipe_names[-1]}
    print(stored("repeats", run, measure))


def documents(corpus: str, data: Path, docs: Path, split: str) -> list[Doc]:
    if corpus == "conll2003":
        return list(map(spaced, read(docs / f"documents/{split}.spacy")))
    sys.path.append(str(SCRIPTS))
    from convert import litbank_books

    books = map(read, litbank_books(data)[split])
    return [doc for sentences in books for doc in join(sentences, len(sentences))]


def sweep_over(nlp: Language, gold: list[Doc]) -> Sweep:
    return Sweep(nlp, nlp.pipe_names[-1], [Example(nlp.make_doc(x.text), x) for x in gold])


def outcome(sweep: Sweep, threshold: float) -> Row:
    """A mention that is found under a wrong label counts as missed."""
    n_missed = n_with_label = 0
    rows = zip(sweep.examples, sweep.gold, sweep.predictions(threshold), strict=True)
    for example, gold, found in rows:
        letters, by_string = "".join(example.reference.text.split()), defaultdict(list)
        for entity in found:
            by_string[letters[entity.start : entity.end]].append(entity)
        for missed in set(gold).difference(found):
            same = by_string[letters[missed.start : missed.end]]
            labels = {entity.label for entity in same if entity.start != missed.start}
            n_missed += bool(labels)
            n_with_label += missed.label in labels
    return {
        "strength": sweep.pipe.decoder.repeats,
        "threshold": threshold,
        "F1": percent(sweep.f1(threshold)),
        "missed": n_missed,
        "missed, and found with its label": n_with_label,
        "calibration error": round(reliability(*sweep.outcomes(threshold))["calibration_error"], 3),
    }


if __name__ == "__main__":
    typer.run(main)
