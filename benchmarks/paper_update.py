"""The time of one update of the `paper` preset with MiniLM-L6, on 8 sentences of CoNLL03.

    OMP_NUM_THREADS=1 python benchmarks/paper_update.py DATA

To time another version of the package, put that on PYTHONPATH.
"""

import random
import time
from pathlib import Path

import spacy
import typer
from spacy.util import minibatch

from spacy_promptner.core.defaults import ENCODER
from spacy_promptner.training.config.presets import load_preset
from spacy_promptner.training.examples import read_examples


def main(data: Path, updates: int = 30) -> None:
    train = data / "conll2003/few-shot/indomain-train.txt"
    config = load_preset(
        "promptner", "paper", {"paths.encoder": ENCODER, "paths.train": str(train)}
    )
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    examples = random.Random(0).sample(read_examples(nlp, "train"), 8 * 2 * updates)
    optimizer = nlp.initialize(lambda: examples)
    seconds = []
    for batch in minibatch(examples, 8):
        started = time.perf_counter()
        nlp.update(batch, sgd=optimizer, drop=0.1)
        seconds.append(time.perf_counter() - started)
    print(f"{sum(seconds[updates:]) / updates:.2f} s an update, after {updates} to warm up")


if __name__ == "__main__":
    typer.run(main)
