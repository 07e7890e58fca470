"""Train on a corpus with discontinuous entities, and score each shape of entity.

    python benchmarks/discontinuous.py accuracy DATA OUTPUT cadec [--seed 1] [-- FLAGS]
    python benchmarks/discontinuous.py accuracy DATA OUTPUT chia [--contiguous]
    python benchmarks/discontinuous.py speed DATA OUTPUT MODEL CONTIGUOUS_MODEL

With --contiguous, the model trains and tunes without the discontinuous entities.
"""

import time
from pathlib import Path
from typing import Annotated

import spacy
import typer
from ledger import Row, stored
from runs import convert, percent, predict_raw, read, train, without_discontinuous

from spacy_promptner.pipeline.scorer import score_spans
from spacy_promptner.preprocess.spacing import raw_text

app = typer.Typer()


@app.command()
def accuracy(
    data: Path,
    output: Path,
    corpus: str,
    flags: Annotated[list[str] | None, typer.Argument(help="For training, after `--`.")] = None,
    seed: int = 0,
    contiguous: bool = False,
) -> None:
    def measure() -> Row:
        docs = convert(corpus, data, output)
        gold = without_discontinuous(docs) if contiguous else docs
        run = output / "".join([f"{gold.name}-{seed}", *(flags or ())]).replace("/", "-")
        row = train(gold, run, [f"--seed={seed}", *(flags or ())])
        nlp = spacy.load(run / "model-best")
        for name in ("dev", "test"):
            scores = score_spans(predict_raw(nlp, read(docs / f"{name}.spacy")), spans_key="sc")
            row[f"{name} F1"] = percent(scores["spans_sc_f"])
            for shape in ("contiguous", "discontinuous"):
                row[f"{name} F1, {shape}"] = percent(scores[f"spans_sc_{shape}_f"])
        return row

    run = {"corpus": corpus, "seed": seed, "contiguous": contiguous, "flags": flags or []}
    print(stored("discontinuous", run, measure))


@app.command()
def speed(data: Path, output: Path, model: Path, contiguous_model: Path) -> None:
    """Time CADEC's test set. The models take turns, and the best of three passes counts."""

    def measure() -> Row:
        texts = list(map(raw_text, read(convert("cadec", data, output) / "test.spacy")))
        pipelines, seconds = list(map(spacy.load, (model, contiguous_model))), []
        for nlp in 3 * pipelines:
            started = time.perf_counter()
            list(nlp.pipe(texts))
            seconds.append(time.perf_counter() - started)
        own, other = min(seconds[::2]), min(seconds[1::2])
        return {"seconds": round(own, 2), "ratio": round(own / other, 3)}

    print(stored("discontinuous", {"speed": "cadec"}, measure))


if __name__ == "__main__":
    app()
