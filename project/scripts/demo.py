"""Convert the embedded demo corpus, and show what a model finds in new sentences."""

import re
from pathlib import Path

import spacy
import typer
from spacy.language import Language
from spacy.tokens import Doc

from spacy_promptner.cli.messages import plain_messages
from spacy_promptner.data.corpus import write_docs
from spacy_promptner.data.formats.files import read_text

app = typer.Typer()


@app.command()
@plain_messages()
def convert(source: Path, output: Path) -> None:
    """Read one sentence a line, marked up as `[PER the owner of [FAC the inn]]`."""
    nlp = spacy.blank("en")
    docs = []
    for number, line in enumerate(read_text(source).splitlines(), 1):
        if line.strip() and not line.startswith("#"):
            docs.append(parse(line.strip(), nlp, f"{source}, line {number}"))
    write_docs(docs, output)
    print(f"{output}: {len(docs)} sentences, {sum(len(doc.spans['sc']) for doc in docs)} entities")


def parse(line: str, nlp: Language, place: str) -> Doc:
    text, opened, closed = "", [], []
    for part in re.split(r"(\[[A-Z]+ |\])", line):
        if re.fullmatch(r"\[[A-Z]+ ", part):
            opened.append((len(text), part[1:-1]))
        elif part == "]" and opened:
            closed.append((*opened.pop(), len(text)))
        else:
            text += part
    doc = nlp.make_doc(text)
    spans = [doc.char_span(start, end, label) for start, label, end in closed]
    if opened or "[" in text or "]" in text or not all(spans):
        raise ValueError(f"{place}: close each '[LABEL ' with a ']', round whole words.")
    doc.spans["sc"] = [span for span in spans if span]
    return doc


@app.command()
@plain_messages()
def show(model: Path, sentences: Path) -> None:
    """Print each sentence's entities, indented by how deeply they nest."""
    for doc in spacy.load(model).pipe(read_text(sentences).splitlines()):
        print(f"\n{doc.text}")
        group = doc.spans["sc"]
        for span, score in zip(group, group.attrs["scores"], strict=True):
            depth = sum(other.start <= span.start and span.end <= other.end for other in group)
            print(f"{'    ' * depth}{span.label_} {score:.2f}  {span.text}")
        if not len(group):
            print("    (no entities)")


if __name__ == "__main__":
    app()
