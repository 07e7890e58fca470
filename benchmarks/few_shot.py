"""PromptNER's low-resource protocols. Training has no dev data, and the last weights are scored.

    python benchmarks/few_shot.py DATA OUTPUT mit-movie --shots 10 --start transfer --seed 0
    python benchmarks/few_shot.py DATA OUTPUT conll2003 --start warm-up
    python benchmarks/few_shot.py DATA OUTPUT mit-movie --preset paper --start conll2003
    python benchmarks/few_shot.py DATA OUTPUT mit-movie --name NAME -- FLAGS

A named run tries settings, so it is scored on the largest few-shot file, less the sentences that it
trained on. The same command without the name then scores the same model on test data.
"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import spacy
import typer
from ledger import Row, stored
from runs import convert, percent, predict_raw, read, run_spacy

from spacy_promptner.core.defaults import ENCODER
from spacy_promptner.pipeline.scorer import score_spans

DUMP = "wikipedia/enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"
IN_DOMAIN = "conll2003/few-shot/indomain-train.txt"
FROZEN = ["--training.optimizer.learn_rate.frozen=1.0"]  # as the authors' encoder is on CoNLL03


class Start(StrEnum):
    SCRATCH = "scratch"
    WARM_UP = "warm-up"
    TRANSFER = "transfer"  # the warm-up, and then CoNLL03
    IN_DOMAIN = "in-domain"  # a cheaper transfer: CoNLL03's in-domain split, with no warm-up
    CONLL2003 = "conll2003"  # the model of paper_preset.py, which must be in OUTPUT


def main(
    data: Path,
    output: Path,
    corpus: str,
    flags: Annotated[list[str] | None, typer.Argument(help="For `train`, after `--`.")] = None,
    shots: int = 10,
    start: Start = Start.TRANSFER,
    encoder: str = ENCODER,
    seed: int = 0,
    name: str = "",
    preset: str = "default",
) -> None:
    few = data / corpus / "few-shot"
    train, test = few / f"{shots}-shot-train.txt", few / "test.txt"
    if corpus == "conll2003":
        train, test = data / IN_DOMAIN, data / "conll2003/eng.testb"
    if name:
        test = max(few.glob("*-shot-train.txt"), key=lambda path: path.stat().st_size)
    run: Row = {"corpus": corpus, "shots": shots, "start": start, "encoder": encoder, "seed": seed}
    run |= {} if preset == "default" else {"preset": preset}
    parts = ["few", *run.values(), *(flags or ())]
    folder = output / "-".join(Path(str(part)).name for part in parts)
    run |= {key: value for key, value in {"name": name, "flags": flags}.items() if value}

    def measure() -> Row:
        given = [*origin(data, output, start, encoder, preset), f"--seed={seed}", *(flags or ())]
        cost = fit(train, folder, given)
        seen = {doc.text for doc in read(train)} if name else set()
        gold = [doc for doc in read(test) if doc.text not in seen]
        examples = predict_raw(spacy.load(folder / "model-best"), gold)
        score = percent(score_spans(examples, spans_key="sc")["spans_sc_f"])
        return {"dev F1" if name else "test F1": score, **cost}

    print(stored("few_shot", run, measure))


def origin(data: Path, output: Path, start: Start, encoder: str, preset: str) -> list[str]:
    """Train the model to start from, unless OUTPUT has it. RETURNS: The flags that name it."""
    if start == Start.SCRATCH:
        return [f"--encoder={encoder}", f"--preset={preset}"]
    if start == Start.CONLL2003:
        (folder,) = output.glob(f"{preset}-conll2003-*-{Path(encoder).name}-0*")
        return [f"--from={folder / 'model-best'}"]
    folder = output / f"{start}-{Path(encoder).name}-{preset}".removesuffix("-default")
    before, epochs, flags = Start.SCRATCH, 1, []
    if start == Start.WARM_UP:
        train = output / "wiki/links.jsonl"
        run_spacy(["promptner", "wiki", data / DUMP, train], train.parent)
    elif start == Start.IN_DOMAIN:
        train, epochs = data / IN_DOMAIN, 2
    else:
        train, before = convert("conll2003", data, output) / "train.spacy", Start.WARM_UP
        flags = FROZEN if preset == "paper" else []
    fit(
        train,
        folder,
        [*origin(data, output, before, encoder, preset), f"--epochs={epochs}", *flags],
    )
    return [f"--from={folder / 'model-best'}"]


def fit(train: Path, folder: Path, flags: list[str]) -> dict[str, float]:
    return run_spacy(["promptner", "train", train, "none", folder, "--overwrite", *flags], folder)


if __name__ == "__main__":
    typer.run(main)
