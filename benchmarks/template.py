"""Template prompts and the paper's ablations, on LitBank's sentences of at most 24 words.

    python benchmarks/template.py DATA OUTPUT full --epochs 12
    python benchmarks/template.py DATA OUTPUT --epochs 3 --seed 1

DATA is laid out like project/assets. Finished runs in OUTPUT are scored again and not retrained.
"""

from pathlib import Path
from typing import Annotated

import spacy
import typer
from runs import OWN_TOKENS, convert, count_listed_names, percent, predict, train
from spacy.vocab import Vocab

from spacy_promptner.data.io.docbins import read_docs, write_docs
from spacy_promptner.pipeline.scorer import score_spans

MAX_WORDS = 24
MODEL = "--components.promptner.model"
VARIANTS = {
    "full": ["--preset=template"],
    "static": ["--preset=template", f"{MODEL}.filling=static"],
    "one-to-one": ["--preset=template", f"{MODEL}.filling=one-to-one"],
    "no-mask": ["--preset=template", f"{MODEL}.one_way_mask=false"],
    "soft": ["--preset=template", f"{MODEL}.template=soft"],
    "hard": ["--preset=template", f"{MODEL}.template=hard"],
    "anchored": ["--preset=default"],
}


def main(
    data: Path,
    output: Path,
    variants: Annotated[list[str] | None, typer.Argument(help=", ".join(VARIANTS))] = None,
    epochs: int = 12,
    seed: int = 0,
) -> None:
    docs = keep_short(convert("litbank", data, output), output / "litbank-short")
    for variant in variants or VARIANTS:
        run = output / f"litbank-short-{variant}-{epochs}-{seed}"
        flags = [*VARIANTS[variant], *OWN_TOKENS, f"--epochs={epochs}", f"--seed={seed}"]
        cost = train(docs, run, flags)
        nlp = spacy.load(run / "model-best")
        examples = predict(nlp, list(read_docs(docs / "test.spacy", nlp.vocab)))
        dev = percent(nlp.meta["performance"]["spans_sc_f"])
        test = percent(score_spans(examples, spans_key="sc")["spans_sc_f"])
        names = f"{count_listed_names(nlp)} of 160 names"
        print(f"{variant}, seed {seed}: dev F1 {dev}, test F1 {test}, {names}, {cost}", flush=True)


def keep_short(source: Path, target: Path) -> Path:
    for name in ("train.spacy", "dev.spacy", "test.spacy"):
        if not (target / name).exists():
            short = [doc for doc in read_docs(source / name, Vocab()) if len(doc) <= MAX_WORDS]
            write_docs(short, target / name)
            entities = sum(len(doc.spans["sc"]) for doc in short)
            print(f"{target / name}: {len(short)} sentences, {entities} entities")
    return target


if __name__ == "__main__":
    typer.run(main)
