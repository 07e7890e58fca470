"""Show what a model finds in new sentences."""

from pathlib import Path

import spacy
import typer

from spacy_promptner.cli.messages import plain_messages


@plain_messages()
def show(model: Path, sentences: Path) -> None:
    """Print each sentence's entities, indented by how deeply they nest."""
    for doc in spacy.load(model).pipe(sentences.read_text(encoding="utf-8-sig").splitlines()):
        print(f"\n{doc.text}")
        group = doc.spans["sc"]
        for span, score in zip(group, group.attrs["scores"], strict=True):
            depth = sum(other.start <= span.start and span.end <= other.end for other in group)
            print(f"{'    ' * depth}{span.label_} {score:.2f}  {span.text}")
        if not len(group):
            print("    (no entities)")


if __name__ == "__main__":
    typer.run(show)
