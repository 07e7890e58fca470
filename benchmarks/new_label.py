"""Train on LitBank without VEH, then add VEH from 100 sentences that are annotated for it alone.

    python benchmarks/new_label.py DATA OUTPUT [--component splitner]
    python benchmarks/new_label.py DATA OUTPUT --name NAME -- FLAGS

Half of the sentences have a vehicle. A named run tries settings, and never reads the test split.
"""

import random
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import spacy
import typer
from few_shot import fit
from ledger import Row, stored
from runs import convert, percent, predict, read, train
from spacy.tokens import Doc

from spacy_promptner.core.metrics import count
from spacy_promptner.data.docbins import write_docs
from spacy_promptner.pipeline.scorer import entities_of

NEW = "VEH"


def main(
    data: Path,
    output: Path,
    flags: Annotated[list[str] | None, typer.Argument(help="For `train`, after `--`.")] = None,
    epochs: Annotated[int, typer.Option(help="Of the model without VEH.")] = 2,
    component: str = "promptner",
    seed: int = 0,
    name: str = "",
) -> None:
    def measure() -> Row:
        docs = convert("litbank", data, output)
        old = output / f"{component}-without-{NEW}-{epochs}"
        for split in ("train.spacy", "dev.spacy"):
            write_docs(keep(read(docs / split), lambda label: label != NEW), old / split)
        train(old, old / "run", [f"--epochs={epochs}", f"--component={component}"])
        pool, rng = (
            keep(read(docs / "train.spacy"), lambda label: label == NEW),
            random.Random(seed),
        )
        halves = ([doc for doc in pool if bool(doc.spans["sc"]) == has] for has in (True, False))
        folder = output / f"{component}-with-{NEW}-{epochs}-{seed}-{name}"
        write_docs((doc for half in halves for doc in rng.sample(half, 50)), folder / "new.spacy")
        given = [f"--from={old / 'run/model-best'}", f"--annotated-labels={NEW}", f"--seed={seed}"]
        cost = fit(folder / "new.spacy", folder, [*given, *(flags or ())])
        gold = read(docs / "dev.spacy") + ([] if name else read(docs / "test.spacy"))
        before, _ = score(old / "run/model-best", gold)
        after, new = score(folder / "model-best", gold)
        return {"old labels before": before, "old labels after": after, NEW: new, **cost}

    run: Row = {"component": component, "epochs": epochs, "seed": seed}
    run |= {"name": name, "flags": flags} if name else {}
    print(stored("new_label", run, measure))


def keep(docs: list[Doc], wanted: Callable[[str], bool]) -> list[Doc]:
    for doc in docs:
        doc.spans["sc"] = [span for span in doc.spans["sc"] if wanted(span.label_)]
    return docs


def score(model: Path, gold: list[Doc]) -> list[float]:
    """Give the F1 of the old labels together, and that of the new one."""
    examples = predict(spacy.load(model), gold)

    def f1(is_new: bool) -> float:
        def of(doc: Doc) -> set:
            return {entity for entity in entities_of(doc, "sc") if (entity.label == NEW) == is_new}

        return percent(count((of(eg.y), of(eg.x)) for eg in examples)[0].to_dict()["f"])

    return [f1(False), f1(True)]


if __name__ == "__main__":
    typer.run(main)
