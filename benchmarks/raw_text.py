"""Train with the defaults, then score the test split as text that people write.

    python benchmarks/raw_text.py DATA OUTPUT genia [--own-tokens]
    python benchmarks/raw_text.py DATA OUTPUT chia
    python benchmarks/raw_text.py DATA OUTPUT resume-zh --encoder MULTILINGUAL

Besides the corpora of project/assets, DATA holds chia/chia_without_scope.zip and resume-zh/.
"""

from pathlib import Path

import spacy
import typer
from ledger import Row, stored
from runs import (
    OWN_TOKENS,
    SPLITS,
    convert,
    f1,
    percent,
    predict,
    predict_raw,
    read,
    train,
    without_discontinuous,
)
from spacy.language import Language
from spacy.training import Example

from spacy_promptner.core.defaults import ENCODER
from spacy_promptner.data.corpus import retokenized
from spacy_promptner.data.io.docbins import write_docs
from spacy_promptner.data.stats.counts import CorpusStats


def main(
    data: Path,
    output: Path,
    corpus: str,
    epochs: int = 2,
    encoder: str = ENCODER,
    own_tokens: bool = False,
) -> None:
    """With --own-tokens, it trains on the corpus's tokens."""
    flags = OWN_TOKENS * own_tokens

    def measure() -> Row:
        docs = (convert_resumes if corpus == "resume-zh" else convert)(corpus, data, output)
        docs = without_discontinuous(docs) if corpus == "chia" else docs
        folder = output / f"{corpus}-{'tokens' if own_tokens else 'raw'}-{epochs}"
        train(docs, folder, [f"--epochs={epochs}", f"--encoder={encoder}", *flags])
        nlp, test = spacy.load(folder / "model-best"), read(docs / "test.spacy")
        examples = predict_raw(nlp, test)
        row = {
            "infixes": nlp.config["initialize"]["before_init"]["infixes"],
            "dev F1": percent(nlp.meta["performance"]["spans_sc_f"]),
            "test F1": f1(examples),
        }
        if corpus == "chia":
            return row | on_lines(nlp, docs, examples)
        if corpus != "resume-zh":
            row["test F1, the corpus's tokens"] = f1(predict(nlp, test))
        return row

    run = {"corpus": corpus, "encoder": encoder, "epochs": epochs}
    print(stored("raw_text", run | ({"own tokens": True} if own_tokens else {}), measure))


def convert_resumes(corpus: str, data: Path, output: Path) -> Path:
    for name in SPLITS:
        write_docs(read(data / corpus / f"{name}.char.bmes"), output / corpus / f"{name}.spacy")
    return output / corpus


def on_lines(nlp: Language, docs: Path, examples: list[Example]) -> Row:
    """Count the predictions that cross a line, and the gold spans that fit the tokens."""
    found = [span.text for example in examples for span in example.predicted.spans["sc"]]
    row = {"predicted": len(found), "across a line": sum("\n" in text for text in found)}
    for name in SPLITS:
        stats = CorpusStats("sc", (retokenized(nlp, doc) for doc in read(docs / f"{name}.spacy")))
        row |= {f"{name} spans that fit": stats.n_entities, f"{name} others": stats.unaligned.count}
    return row


if __name__ == "__main__":
    typer.run(main)
