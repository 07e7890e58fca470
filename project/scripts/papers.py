"""Train the systems of a paper's main table, and print each test F1 beside the published one.

    python scripts/papers.py promptner corpus training --gpu-id 0

Any other flag goes to `spacy promptner train`. A run that has stopped goes on where it was.
"""

import gc
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import spacy
import typer
from spacy.cli import app as spacy_app
from spacy.tokens import Doc
from spacy.training import Example

from spacy_promptner.data.corpus import to_example
from spacy_promptner.data.io.docbins import read_docs
from spacy_promptner.pipeline.scorer import score_spans
from spacy_promptner.util.terminal import show, show_table


class Paper(StrEnum):
    PROMPTNER = "promptner"
    SPLITNER = "splitner"


class Entry(NamedTuple):
    """A cell of a table. data: The files for TRAIN, DEV and the test, within the corpus folder."""

    corpus: str
    system: str
    published: float
    data: tuple[str, str | None, str]
    flags: list[str]


PUBLISHED = "published"
OWN_TOKENS = [f"--corpora.{name}.gold_preproc=true" for name in ("train", "dev")]
_RATE, _DETECTOR = "--training.optimizer.learn_rate", "--components.splitner.model.detector"
_WITH_CONTEXT = [
    "--preset=paper",
    "--components.promptner.threshold=0",
    "--components.promptner.overlap=flat",
    "--components.promptner.model.context=2",
    "--corpora.train.max_length=0",
    "--training.batcher.size=1",
]
_ROBERTA = ["--encoder=FacebookAI/roberta-large", f"{_RATE}.peak=1e-5", f"{_RATE}.scale=2.5"]
_ARTICLES = ("documents/train-and-dev.spacy", None, "documents/test.spacy")
_SENTENCES = ("train.spacy", "dev.spacy", "test.spacy")
_SCIBERT = "--encoder=allenai/scibert_scivocab_uncased"
_NO_FEATURES = [f"{_DETECTOR}.characters=false", f"{_DETECTOR}.patterns=false"]
# Each system's flags, and its published F1 on BioNLP13CG and on WNUT17
_SPLIT_NER = {
    "Split (QA-QA)": (["--preset=paper"], 86.75, 57.25),
    "Split (no char/pattern)": (["--preset=paper", *_NO_FEATURES], 86.70, 56.24),
    "Split (SeqTag-QA)": (["--preset=paper", f'{_DETECTOR}.question=""'], 86.08, 56.10),
    "Single (QA)": (["--preset=single_qa"], 86.68, 43.45),
    "Single (SeqTag)": (["--preset=single_seqtag"], 87.08, 44.97),
}
TABLES = {
    Paper.PROMPTNER: [
        Entry("conll2003", "BERT-large", 92.41, _ARTICLES, _WITH_CONTEXT),
        Entry("conll2003", "RoBERTa-large", 93.08, _ARTICLES, [*_WITH_CONTEXT, *_ROBERTA]),
    ],
    Paper.SPLITNER: [
        entry
        for system, (flags, bionlp, wnut) in _SPLIT_NER.items()
        for entry in (
            Entry("bionlp13cg", system, bionlp, _SENTENCES, [*flags, _SCIBERT]),
            Entry("wnut17", system, wnut, _SENTENCES, flags),
        )
    ],
}

app = typer.Typer()


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def main(
    ctx: typer.Context,
    paper: Paper,
    corpora: Path,
    output: Path,
    encoder: str = PUBLISHED,
    epochs: str = PUBLISHED,
) -> None:
    rows, given = [], {"encoder": encoder, "epochs": epochs}
    own = [*(f"--{name}={x}" for name, x in given.items() if x != PUBLISHED), *ctx.args]
    for entry in sorted(TABLES[paper], key=lambda entry: entry.corpus):
        name = "".join(x if x.isalnum() else " " for x in entry.system.lower()).split()
        run = output / "-".join([paper, entry.corpus, *name])
        train, dev, test = (x and corpora / entry.corpus / x for x in entry.data)
        flags = ["--resume", f"--component={paper}", *OWN_TOKENS, *entry.flags, *own]
        arguments = ["promptner", "train", str(train), str(dev or "none"), str(run), *flags]
        if code := spacy_app(arguments, standalone_mode=False):
            raise typer.Exit(code)
        gc.collect()
        examples = predict(run / "model-best", Path(str(test)))
        scores = {"Our F1": f1(examples)}
        if paper == Paper.SPLITNER:
            scores["As the authors score it"] = f1(as_authors_score(examples))
        rows.append([entry.corpus, entry.system, *scores.values(), f"{entry.published:.2f}"])
    show("")
    show_table(["Corpus", "System", *scores, "Published"], rows, n_left=2)


def predict(model: Path, test: Path) -> list[Example]:
    """Give the model the corpus's tokens and sentences, as the papers do."""
    nlp = spacy.load(model)
    examples = [to_example(nlp, doc, gold_preproc=True) for doc in read_docs(test, nlp.vocab)]
    found = nlp.pipe(example.predicted for example in examples)
    return [Example(doc, x.reference) for doc, x in zip(found, examples, strict=True)]


def f1(examples: list[Example]) -> float:
    return float(score_spans(examples, spans_key="sc")["spans_sc_f"]) if examples else 0.0


def as_authors_score(examples: Iterable[Example]) -> list[Example]:
    """Keep what Split-NER's code scores: one of equal sentences, and none without a detection."""

    def words(doc: Doc) -> tuple[str, ...]:
        return tuple(token.text for token in doc)

    return list({words(x.reference): x for x in examples if x.predicted.spans["sc"]}.values())


if __name__ == "__main__":
    app()
