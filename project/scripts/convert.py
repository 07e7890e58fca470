"""Convert the project's corpora to `.spacy` files, with one Doc for each sentence."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import typer
from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_promptner.cli.messages import plain_messages
from spacy_promptner.data.corpus import to_doc, write_docs
from spacy_promptner.data.formats.columns import read_columns, read_documents
from spacy_promptner.data.formats.token_json import read_spert
from spacy_promptner.entities import Annotated

SPLITS = ("train", "dev", "test")

app = typer.Typer()


@app.command()
@plain_messages()
def litbank(data: Path, output: Path) -> None:
    """Split by book, in order of file name: of every ten, the ninth is dev and the tenth test."""
    books = sorted((data / "litbank/tsv").glob("*.tsv"), key=lambda path: path.name)
    if not books:
        raise ValueError(f"{data}/litbank/tsv has no .tsv file. Run assets-litbank first.")
    splits: dict[str, list[Annotated]] = {"train": [], "dev": [], "test": []}
    for i, book in enumerate(books):
        splits[{8: "dev", 9: "test"}.get(i % 10, "train")] += read_columns(book)
    for name, records in splits.items():
        write(records, output / f"{name}.spacy")


@app.command()
@plain_messages()
def genia(data: Path, output: Path) -> None:
    """Convert the published test set, and what genia_split.py has put in the output folder."""
    for name in ("train", "dev"):
        write(read_spert(output / f"{name}.json"), output / f"{name}.spacy")
    write(read_spert(data / "genia/spert/genia_test_context.json"), output / "test.spacy")


@app.command()
@plain_messages()
def conll2003(data: Path, output: Path) -> None:
    """Convert the three standard files. documents/ has them again, with a Doc for each article."""
    vocab = Vocab()
    for name, file in {"train": "eng.train", "dev": "eng.testa", "test": "eng.testb"}.items():
        articles = list(read_documents(data / "conll2003" / file, skip=2))
        write(chain(*articles), output / f"{name}.spacy")
        write_docs(
            (join(article, vocab) for article in articles), output / f"documents/{name}.spacy"
        )


@app.command()
@plain_messages()
def wnut17(data: Path, output: Path) -> None:
    """Convert the three gold files. emerging.test.conll is not one of them."""
    files = ("wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated")
    for name, file in zip(SPLITS, files, strict=True):
        write(read_columns(data / "wnut17" / file), output / f"{name}.spacy")


@app.command()
@plain_messages()
def bionlp13cg(data: Path, output: Path) -> None:
    """Convert the three files of Crichton et al. 2017."""
    for name, file in zip(SPLITS, ("train.tsv", "devel.tsv", "test.tsv"), strict=True):
        write(read_columns(data / "bionlp13cg" / file), output / f"{name}.spacy")


def join(sentences: list[Annotated], vocab: Vocab) -> Doc:
    docs = [to_doc(sentence, vocab) for sentence in sentences]
    for doc in docs:
        for token in doc:
            token.is_sent_start = token.i == 0
    return Doc.from_docs(docs)


def write(records: Iterable[Annotated], path: Path) -> None:
    records, vocab = list(records), Vocab()
    write_docs((to_doc(record, vocab) for record in records), path)
    print(f"{path}: {len(records)} sentences, {sum(len(r.entities) for r in records)} entities")


if __name__ == "__main__":
    app()
