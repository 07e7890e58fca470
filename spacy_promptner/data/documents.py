"""The documents that a corpus marks, and its sentences joined into them."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import groupby

import numpy
from spacy.attrs import SENT_START
from spacy.language import Language
from spacy.tokens import Doc

from ..core.label_mask import annotated_labels
from ..core.parts import entity_keys
from ..preprocess.words import read_words
from .records import DOCUMENT, LINES

_MOST_RECORDS = 500  # a longer run of them is a corpus, and no article or chapter


def document_names(docs: Sequence[Doc]) -> list[str | None]:
    """Name each Doc's document, if it is known. A corpus that is one document is none."""
    names = [doc.user_data.get(DOCUMENT) for doc in docs]
    sizes = Counter(names)
    return [None if len(sizes) == 1 or sizes[x] > _MOST_RECORDS else x for x in names]


def forget_corpora(docs: Sequence[Doc]) -> None:
    """Remove the names that are no document's, since a sample of the Docs could not tell."""
    for doc, name in zip(docs, document_names(docs), strict=True):
        if name is None:
            doc.user_data.pop(DOCUMENT, None)


def reads_context(nlp: Language) -> bool:
    models = (getattr(pipe, "model", None) for _, pipe in nlp.components)
    return any(getattr(model, "reads_context", False) for model in models)


def with_context(docs: Iterable[Doc], *readers: Language) -> Iterable[Doc]:
    """Give whole documents if one of the pipelines reads context, or else the Docs as they are."""
    return join_documents(list(docs)) if any(map(reads_context, readers)) else docs


def join_documents(docs: Sequence[Doc]) -> Iterator[Doc]:
    """Join each run of Docs that are of one document, and were annotated alike."""

    def run_of(pair: tuple[Doc, str | None]) -> Hashable:
        doc, name = pair
        if name is None or doc.cats or not len(doc):
            return object()
        return (
            name,
            doc.has_unknown_spaces,
            annotated_labels(doc),
            (*sorted(entity_keys(doc.spans)),),
        )

    for _, run in groupby(zip(docs, document_names(docs), strict=True), run_of):
        own = [doc for doc, _ in run]
        yield _joined(own) if len(own) > 1 else own[0]


def _joined(docs: list[Doc]) -> Doc:
    """Each Doc keeps the sentences that it has alone, so that their fingerprints stay the same."""
    whole = Doc.from_docs(docs, exclude=["tensor", "user_data"])  # type: ignore[call-arg]
    whole.has_unknown_spaces = docs[0].has_unknown_spaces
    whole.user_data = {k: x for k, x in docs[0].user_data.items() if type(k) is str and k != LINES}
    if not whole.has_annotation("DEP"):
        words, starts = read_words(*docs, by_line=False), numpy.full(len(whole), -1)
        starts[[0, *words.tokens[words.starts[1:]]]] = 1
        whole.from_array([SENT_START], starts.astype("uint64"))  # type: ignore[arg-type]
    return whole
