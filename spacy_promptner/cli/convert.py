"""`spacy promptner convert`."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Annotated

import spacy
from spacy.tokens import Doc
from spacy.vocab import create_vocab
from typer import Argument

from ..data.corpus import DOCUMENT, read_corpus, tokenize_with
from ..data.docbins import write_docs
from ..data.log import Log
from ..output import check_outputs
from .messages import plain_messages, set_up
from .options import Code, Data, Format, Lang, SpansKey
from .tables import show


def convert(
    input: Data,
    output: Annotated[Path, Argument(help="The .spacy file to write.")],
    format: Format = None,
    lang: Lang = None,
    spans_key: SpansKey = None,
    code: Code = None,
) -> None:
    """Convert annotations to a DocBin, with their nesting, and count whatever cannot be kept."""
    lang, key, log = lang or "en", spans_key or "sc", Log()
    counts: Counter[str] = Counter()
    labels: Counter[str] = Counter()
    documents: set[str | None] = set()
    other_keys: set[str] = set()

    def counted(docs: Iterator[Doc]) -> Iterator[Doc]:
        for doc in docs:
            counts["Texts"] += 1
            if len(doc) > 1 and doc.has_annotation("SENT_START"):
                counts["Sentences"] += sum(1 for _ in doc.sents)
            counts["Words"] += sum(not token.is_space for token in doc)
            labels.update(span.label_ for span in doc.spans.get(key, ()))
            documents.add(doc.user_data.get(DOCUMENT))
            other_keys.update(name for name, group in doc.spans.items() if len(group))
            yield doc
        if other_keys and not labels:
            raise ValueError(
                f"{input} has no span in doc.spans['{key}'], but has some under "
                f"{sorted(other_keys)}. Name one of these with --spans-key."
            )

    with plain_messages():
        set_up(code)
        if output.suffix != ".spacy":
            raise ValueError(f"OUTPUT is {output}. Name a file that ends in .spacy.")
        check_outputs([output], [input])
        vocab = create_vocab(lang, spacy.util.get_lang_class(lang).Defaults)
        # Making a pipeline imports every plugin's models, which tokenised files can do without.
        tokenizer = cache(lambda: tokenize_with(spacy.blank(lang)))
        docs = read_corpus(
            input,
            vocab,
            lambda text: tokenizer()(text),
            log,
            keys=[key],
            format=format,
            skip=output,
        )
        write_docs(counted(docs), output)
    totals = {"Files": log.n_files, **counts, "Entities": labels.total()}
    if len(documents) > 1:
        totals = {"Files": log.n_files, "Documents": len(documents), **totals}
    show(
        f"Format: {log.format}. " + " ".join(f"{name}: {n:,}." for name, n in totals.items()),
        f"Labels ({len(labels)}): "
        + ", ".join(f"{name} {n:,}" for name, n in labels.most_common()),
        *log.lines(),
        *([] if labels else ["No entity was found. If there are some, try another --format."]),
        f"Saved {output}",
    )
