"""Our components and their peers, trained on the same data from the same encoder.

    python benchmarks/peers.py DATA OUTPUT litbank
    python benchmarks/peers.py DATA OUTPUT mit-restaurant

Each trial trains on one thread. A model's best trial on dev data is scored on the test split, and
timed on two threads. Run nothing else during that last step. A run that is stopped goes on from
its last finished trial. GLiNER needs `pip install --no-deps gliner`.
"""

import json
import os
import sys
from functools import partial
from importlib import import_module
from pathlib import Path

import peer_spancat
import typer
from contenders import KINDS
from ledger import Row, stored
from runs import Text, convert, f1_of_texts, read_texts, run_measured, run_spacy, train
from spacy.tokens import Doc
from speed import Sources, side_by_side

from spacy_promptner.core.defaults import ENCODER
from spacy_promptner.core.offsets import exact_entities

TRAINER = Path(__file__).with_name("peer_training.py")
OURS = {
    "promptner": "--component=promptner",
    "splitner": "--component=splitner",
    "shallow": "--layers=3",
}
EPOCHS = 2

# For each corpus and model, the settings that are tried. widest: The most words in a span.
TRIALS: dict[str, dict[str, list[Row]]] = {
    "litbank": {
        "promptner": [{}],
        "splitner": [{}],
        "shallow": [{}],
        "spancat": [{"rate": rate, "widest": 30, "finder": 0.03} for rate in (2e-4, 4e-4)],
        "tagger": [
            {"rate": 2e-4, "keeps": "outermost"},
            {"rate": 2e-4, "keeps": "innermost"},
            {"rate": 4e-4, "keeps": "innermost"},
        ],
        "gliner": [{"rate": 2e-4, "widest": 12}, {"rate": 2e-4}, {"rate": 4e-4}],
    },
    "mit-restaurant": {
        "promptner": [{}],
        "splitner": [{}],
        "spancat": [{"rate": rate, "widest": 6} for rate in (2e-4, 4e-4, 8e-4)],
        "tagger": [{"rate": rate} for rate in (3e-4, 6e-4)],
        "gliner": [{"rate": rate, "flat": True} for rate in (2e-4, 4e-4)],
    },
}

# For each title: the model, its kind in contenders.py, and its folder within the trial's.
FORMS = {
    "promptner": ("promptner", "pipeline", "model-best"),
    "splitner": ("splitner", "pipeline", "model-best"),
    "promptner, int8": ("promptner", "pipeline", "export"),
    "promptner, three layers, int8": ("shallow", "pipeline", "export"),
    "spancat": ("spancat", "spancat", "model-tuned"),
    "token classifier, pipeline": ("tagger", "tagger_pipeline", "model-best"),
    "token classifier": ("tagger", "tagger", "model-best"),
    "token classifier, int8": ("tagger", "tagger_export", "model-best"),
    "GLiNER": ("gliner", "gliner", "model-best"),
    "GLiNER, int8": ("gliner", "gliner_export", "model-best"),
}


def main(data: Path, output: Path, corpus: str, rounds: int = 10) -> None:
    def measure() -> Row:
        docs = convert(corpus, data, output)
        best = {}
        for model, trials in TRIALS[corpus].items():
            rows = [trial(docs, model, settings) for settings in trials]
            best[model] = max(rows, key=lambda row: row["dev F1"])
        return compare(docs, best, rounds)

    print_table(stored("peers", {"corpus": corpus}, measure)["contenders"])


def trial(docs: Path, model: str, settings: Row) -> Row:
    set_threads(1)
    run = {"corpus": docs.name, "model": model, "epochs": EPOCHS, **settings}
    return stored("peer_trials", run, partial(fit, docs, run))


def folder_of(docs: Path, run: Row) -> Path:
    corpus, *settings = map(str, run.values())
    return docs.with_name(f"peers-{corpus}") / "-".join(settings)


def fit(docs: Path, run: Row) -> Row:
    model, folder = run["model"], folder_of(docs, run)
    if model in OURS:
        cost = train(docs, folder, [OURS[model], f"--epochs={run['epochs']}"])
        scores = json.loads((folder / "model-best/meta.json").read_text())["performance"]
        return {"dev F1": round(100 * scores["spans_sc_f"], 1), **cost}
    run = {**run, "encoder": ENCODER, "seed": 0}
    if model == "spancat":
        return peer_spancat.train(docs, folder, run)
    cost = run_measured([sys.executable, TRAINER, model, docs, folder, json.dumps(run)], folder)
    return json.loads((folder / "dev.json").read_text()) | cost


def compare(docs: Path, best: dict[str, Row], rounds: int) -> Row:
    """best: Each model's trial."""
    folders = {model: folder_of(docs, row["run"]) for model, row in best.items()}
    export(docs, folders)
    test = read_texts(docs / "test.spacy")
    sources: Sources = {}
    results = {}
    for title, (model, kind, name) in FORMS.items():
        if model not in best:
            continue
        sources[title] = kind, str(folders[model] / name)
        results[title] = {
            "epochs": best[model]["run"]["epochs"],
            "test F1": score(*sources[title], test),
            "training, CPU minutes": round(best[model]["CPU seconds"] / 60, 1),
            "training, GB": best[model]["peak GB"],
        }
    set_threads(2)
    timed = side_by_side(sources, test[::2], rounds)
    return timed | {"contenders": {x: results[x] | timed["contenders"][x] for x in results}}


def export(docs: Path, folders: dict[str, Path]) -> None:
    for model, folder in folders.items():
        trained, exported = folder / "model-best", folder / "export"
        if model in ("promptner", "shallow"):
            flags = [f"--dev={docs}/dev.spacy", "--overwrite"]
            run_spacy(["promptner", "export", trained, exported, *flags], exported)
        elif model in ("tagger", "gliner") and not (trained / "int8.onnx").exists():
            import_module(f"peer_{model}").export(trained)


def score(kind: str, source: str, gold: list[Text]) -> float:
    """Score the very function that is timed."""
    answers = KINDS[kind](source).run([text.text for text in gold])
    return f1_of_texts(
        gold, (exact_entities(x, "sc") if isinstance(x, Doc) else x for x in answers)
    )


def set_threads(count: int) -> None:
    """For the processes that start from now on. NumPy's threads would only fight with torch's."""
    os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "RAYON_NUM_THREADS"], str(count)))
    os.environ["OPENBLAS_NUM_THREADS"] = "1"


def print_table(results: dict[str, Row]) -> None:
    columns = [name for name in results["promptner"] if name != "rounds"]
    lines = [[title, *(f"{row[name]:,}" for name in columns)] for title, row in results.items()]
    for cells in ["", *columns], ["---"] * (len(columns) + 1), *lines:
        print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    typer.run(main)
