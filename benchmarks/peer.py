"""Train spaCy's `spancat` with `spacy train`, and tune its decoding on dev data.

    python benchmarks/peer.py DATA OUTPUT litbank --epochs 2 --rate 2e-4 --widest 30 --finder 0.03

Keep the finder's training threshold below the share of words that open an entity. On a batch
with no candidates, spancat sends no gradient, and the shared transformer learns nothing.
"""

from itertools import product
from pathlib import Path
from typing import Annotated, Any

import spacy
import typer
from ledger import Row, stored
from runs import SPLITS, convert, percent, predict_raw, read, run_spacy, scored_entities, spaced
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import load_config

from spacy_promptner.core.decoding import Scored
from spacy_promptner.core.defaults import ENCODER
from spacy_promptner.core.entities import Entity
from spacy_promptner.core.metrics import count
from spacy_promptner.data.corpus import make_corpus_v1
from spacy_promptner.data.io.docbins import read_docs, write_docs
from spacy_promptner.evaluation.sweep import THRESHOLDS
from spacy_promptner.pipeline.scorer import entities_of, score_spans
from spacy_promptner.training.batching import batch_by_length
from spacy_promptner.training.config.sizing import size_schedule

CONFIG = Path(__file__).with_name("spancat.cfg")
ARITHMETIC = Path(__file__).with_name("peer_arithmetic.py")
FINDER_THRESHOLDS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5)


def main(
    data: Path,
    output: Path,
    corpus: str,
    rate: float = 3e-4,
    widest: Annotated[int, typer.Option(help="The longest span, in words.")] = 12,
    finder: Annotated[float | None, typer.Option(help="span_finder's training threshold.")] = None,
    epochs: int = 5,
    mixed: Annotated[bool, typer.Option(help="Train in our precision, with our AdamW.")] = False,
    encoder: str = ENCODER,
    seed: int = 0,
) -> None:
    run = {"corpus": corpus, "encoder": encoder, "epochs": epochs, "rate": rate}
    run |= {"seed": seed, "widest": widest} | ({} if finder is None else {"finder": finder})
    run |= {"mixed": True} if mixed else {}

    def measure() -> Row:
        docs = with_spaces(convert(corpus, data, output))
        folder = output / "-".join(["spancat", *(Path(str(part)).name for part in run.values())])
        config = make_config(docs, run)
        folder.mkdir(exist_ok=True)
        config.to_disk(folder / "config.cfg")
        cost = run_spacy(
            ["train", folder / "config.cfg", "--output", folder, "--code", ARITHMETIC], folder
        )
        nlp = spacy.load(folder / "model-best")
        if nlp.meta["performance"]["spans_sc_f"] < 0.05:  # it returns most n-grams, or none
            return {"dev F1": percent(nlp.meta["performance"]["spans_sc_f"]), **cost}
        results = tune(nlp, list(read_docs(docs / "dev.spacy", nlp.vocab)))
        test = predict_raw(nlp, list(read_docs(docs / "test.spacy", nlp.vocab)))
        results["test F1"] = percent(score_spans(test, spans_key="sc")["spans_sc_f"])
        nlp.to_disk(folder / "model-tuned")
        return results | cost

    print(stored("spancat", run, measure))


def with_spaces(docs: Path) -> Path:
    """Copy a converted corpus for `span_finder`, which wants the same spaces in gold and text."""
    copy = docs.with_name(f"{docs.name}-spaced")
    for name in SPLITS:
        write_docs(map(spaced, read(docs / f"{name}.spacy")), copy / f"{name}.spacy")
    return copy


def make_config(docs: Path, run: Row) -> Any:
    config = load_config(CONFIG)
    paths = {name: str(docs / f"{name}.spacy") for name in ("train", "dev")}
    config["paths"] |= {**paths, "encoder": run["encoder"]}
    config["system"]["seed"] = run["seed"]
    components, training = config["components"], config["training"]

    corpus = make_corpus_v1(docs / "train.spacy", config["corpora"]["train"]["max_length"])
    batches = batch_by_length(corpus(spacy.blank("en")), training["batcher"]["words"])
    steps, period = size_schedule(sum(1 for _ in batches), run["epochs"])
    # spaCy evaluates after step 0 and then each period, and stops after step `max_steps`.
    training |= {"max_steps": steps, "eval_frequency": period}
    training["optimizer"]["learn_rate"] |= {
        "initial_rate": run["rate"],
        "warmup_steps": steps // 10,
    }

    if "mixed" in run:
        config["initialize"]["after_init"] = {"@callbacks": "mixed_precision"}
        rate = training["optimizer"]["learn_rate"]
        training["optimizer"] = {"@optimizers": "spacy-promptner.FusedAdam.v1", "learn_rate": rate}

    if "finder" not in run:
        components["spancat"]["suggester"]["max_size"] = run["widest"]
        del components["span_finder"]
    else:
        config["nlp"]["pipeline"] = ["transformer", "span_finder", "spancat"]
        training["annotating_components"] = ["transformer", "span_finder"]
        components["span_finder"] |= {"threshold": run["finder"], "max_length": run["widest"]}
        suggester = {"@misc": "spacy.preset_spans_suggester.v1", "spans_key": "sc"}
        components["spancat"]["suggester"] = suggester
    return config


def tune(nlp: Language, dev: list[Doc]) -> Row:
    """Leave the pipeline with the thresholds and labels per span that do best on the Docs."""
    spancat: Any = nlp.get_pipe("spancat")
    finder: Any = nlp.get_pipe("span_finder") if nlp.has_pipe("span_finder") else None
    gold = [entities_of(doc, "sc") for doc in dev]
    trials = []
    for finding in FINDER_THRESHOLDS if finder else [None]:
        if finder:
            finder.cfg["threshold"] = finding
        spancat.cfg |= {"threshold": min(THRESHOLDS), "max_positive": None}
        texts = [scored_entities(example.predicted) for example in predict_raw(nlp, dev)]
        for threshold, most in product(THRESHOLDS, (None, 1)):
            found = (returned(scored, threshold, most) for scored in texts)
            f1 = count(zip(gold, found, strict=True))[0].to_dict()["f"]
            trials.append((f1, finding, {"threshold": threshold, "max_positive": most}))
    f1, finding, decoding = max(trials, key=lambda trial: trial[0])
    spancat.cfg |= decoding
    if finder:
        finder.cfg["threshold"] = finding
    return {"dev F1": percent(f1), **decoding, **({"finder threshold": finding} if finder else {})}


def returned(scored: Scored, threshold: float, most: int | None) -> set[Entity]:
    """What `spancat` would return with this threshold and `max_positive`."""
    likeliest = {entity[:2]: entity for entity in sorted(scored, key=scored.__getitem__)}
    return {e for e in (likeliest.values() if most else scored) if scored[e] >= threshold}


if __name__ == "__main__":
    typer.run(main)
