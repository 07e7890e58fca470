"""Train on CoNLL03 with and without context, and score its articles and its lone sentences.

    python benchmarks/context.py DATA OUTPUT --encoder FacebookAI/roberta-base --context 256
    python benchmarks/context.py DATA OUTPUT --context 0

An article is raw text, with its sentences on one line or each on a line of its own.
"""

from itertools import groupby
from pathlib import Path

import spacy
import typer
from ledger import Row, stored
from runs import convert, f1, predict_raw, read, spaced, train
from spacy.tokens import Doc
from spacy.training import Example

from spacy_promptner.core.defaults import ENCODER
from spacy_promptner.data.records import DOCUMENT


def main(data: Path, output: Path, encoder: str = ENCODER, context: int = 256) -> None:
    def measure() -> Row:
        docs = convert("conll2003", data, output)
        folder = output / f"context-{Path(encoder).name}-{context}"
        setting = f"--components.promptner.model.encoder.context={context}"
        train(docs, folder, ["--epochs=2", f"--encoder={encoder}", setting])
        nlp, row = spacy.load(folder / "model-best"), {}
        for split in ("dev", "test"):
            sentences = read(docs / f"{split}.spacy")
            articles = groupby(sentences, lambda doc: doc.user_data[DOCUMENT])
            parts = [list(map(spaced, own)) for _, own in articles]
            gold = list(map(Doc.from_docs, parts))
            row[f"{split} F1, articles"] = f1(predict_raw(nlp, gold))
            if split == "test":
                found = nlp.pipe("\n".join(doc.text for doc in own) for own in parts)
                row["test F1, in lines"] = f1(list(map(Example, found, gold)))
                row["test F1, alone"] = f1(predict_raw(nlp, sentences))
        return row

    print(stored("context", {"encoder": encoder, "context": context}, measure))


if __name__ == "__main__":
    typer.run(main)
