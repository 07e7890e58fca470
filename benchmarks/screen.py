"""Try one idea in a short run, and score it on dev data alone.

    python benchmarks/screen.py DATA OUTPUT litbank NAME [--epochs 2] [--joined 20] [-- FLAGS]

FLAGS go to `spacy promptner train`. The last weights are scored. Average precision, the area
under the precision and recall curve, is given beside F1 because it needs no threshold.
"""

from pathlib import Path
from typing import Annotated

import numpy
import spacy
import typer
from ledger import Row, stored
from runs import SHORT_RUNS, convert, join, outcomes, percent, predict, train

from spacy_promptner.data.docbins import read_docs, write_docs


def main(
    data: Path,
    output: Path,
    corpus: str,
    name: str,
    flags: Annotated[list[str] | None, typer.Argument()] = None,
    seed: int = 0,
    joined: Annotated[int, typer.Option(help="Sentences to a Doc.")] = 1,
    epochs: Annotated[int, typer.Option(help="Train on the whole corpus, this often.")] = 0,
) -> None:
    sentences, passes = (0, epochs) if epochs else SHORT_RUNS[corpus]
    short = [f"--corpora.train.limit={sentences // joined}", "--training.eval_frequency=1000000"]

    def measure() -> Row:
        docs = convert(corpus, data, output)
        run = output / f"screen-{corpus}-{name}-{epochs}-{seed}"
        if joined > 1:
            docs = join_sentences(docs, joined)
        train(docs, run, [f"--epochs={passes}", f"--seed={seed}", *short, *(flags or ())])
        return score(run / "model-best", docs / "dev.spacy")

    run = {"corpus": corpus, "name": name, "flags": flags or [], "seed": seed}
    run |= {"joined": joined} if joined > 1 else {}
    run |= {"epochs": epochs} if epochs else {}
    print(stored("screening", run, measure))


def score(model: Path, dev: Path) -> Row:
    nlp = spacy.load(model)
    nlp.get_pipe(nlp.pipe_names[-1]).cfg["threshold"] = 0.0  # type: ignore[attr-defined]
    gold = list(read_docs(dev, nlp.vocab))
    scores, right = outcomes(predict(nlp, gold))
    hits = numpy.array(right)[numpy.argsort(scores)[::-1]]
    precisions = hits.cumsum() / numpy.arange(1, len(hits) + 1)
    n_gold = sum(len(doc.spans["sc"]) for doc in gold)
    return {
        "dev F1": percent(nlp.meta["performance"]["spans_sc_f"]),
        "average precision": percent(float(precisions[hits].sum()) / n_gold),
    }


def join_sentences(docs: Path, n: int) -> Path:
    for name in ("train.spacy", "dev.spacy"):
        write_docs(join(read_docs(docs / name, spacy.blank("en").vocab), n), docs / str(n) / name)
    return docs / str(n)


if __name__ == "__main__":
    typer.run(main)
