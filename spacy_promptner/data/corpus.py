"""Records to Docs, and the registered reader of `.spacy` files."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy
from spacy.language import Language
from spacy.tokens import Doc, DocBin, Span
from spacy.training import Example
from spacy.training.corpus import walk_corpus
from spacy.util import registry
from spacy.vocab import Vocab

from ..entities import Annotated
from ..words import get_words, sentence_starts


def to_doc(record: Annotated, vocab: Vocab, spans_key: str = "sc") -> Doc:
    """Make a Doc whose spacing is unknown, so that spaCy trains and scores on these tokens."""
    doc = Doc(vocab, words=record.words)
    doc.spans[spans_key] = [Span(doc, *entity) for entity in record.entities]
    return doc


def write_docs(docs: Iterable[Doc], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    DocBin(docs=docs, store_user_data=True).to_disk(path)


def corpus_files(path: Path) -> list[Path]:
    if not path.exists():
        raise ValueError(f"{path} does not exist. Give a .spacy file, or a folder of them.")
    files = walk_corpus(path.resolve(), ".spacy") if path.is_dir() else [path]
    if not files:
        raise ValueError(f"The folder {path} has no .spacy file. Save your Docs with a DocBin.")
    return files


def read_docs(path: Path, vocab: Vocab) -> Iterator[Doc]:
    for file in corpus_files(path):
        data = file.read_bytes()
        try:
            doc_bin = DocBin().from_bytes(data)
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(
                f"{file} is not a DocBin, or is cut short. Save your Docs again with "
                "spacy.tokens.DocBin(docs=docs).to_disk(path)."
            ) from error
        yield from doc_bin.get_docs(vocab)


@registry.readers("spacy-promptner.Corpus.v1")
def make_corpus_v1(
    path: Path | None,
    max_length: int = 0,
    gold_preproc: bool = False,
    limit: int = 0,
    augmenter: Callable | None = None,
) -> Callable[[Language], Iterator[Example]]:
    """Read `.spacy` files like `spacy.Corpus.v1`, which loses `doc.spans` when it splits a Doc.

    max_length: Cut longer Docs into parts of about this many tokens; 0 for never.
    gold_preproc: Keep the corpus's tokens and sentences rather than run the tokenizer.
    limit: Read only this many Docs; 0 for all.
    """
    if path is None:
        raise ValueError("The corpus has no path. Pass --paths.train and --paths.dev.")

    def read(nlp: Language) -> Iterator[Example]:
        for i, doc in enumerate(read_docs(Path(path), nlp.vocab)):
            if limit and i >= limit:
                return
            for part in split_doc(doc, max_length):
                if gold_preproc or doc.has_unknown_spaces:
                    predicted = _tokens_only(part, keep_sentences=gold_preproc)
                else:
                    predicted = nlp.make_doc(part.text)
                example = Example(predicted, part)
                yield from augmenter(nlp, example) if augmenter else [example]

    return read


def split_doc(doc: Doc, max_length: int) -> list[Doc]:
    """Cut a Doc between sentences where possible, and never inside a span or an entity."""
    if not max_length or len(doc) <= max_length:
        return [doc] if len(doc) else []
    cuts = _find_cuts(doc, max_length)
    if len(cuts) == 2:
        return [doc]
    head = doc._get_array_attrs()  # type: ignore[attr-defined]
    array = doc.to_array(head)
    parts = [
        doc[start:end].as_doc(copy_user_data=True, array_head=head, array=array)
        for start, end in pairwise(cuts)
    ]
    for part in parts:
        part.cats = dict(doc.cats)
        for key in doc.spans:
            part.spans[key] = []
    for key, group in doc.spans.items():
        for span in group:
            i = int(numpy.searchsorted(cuts[:-1], span.start, side="right")) - 1
            start, end = span.start - cuts[i], span.end - cuts[i]
            moved = Span(parts[i], start, end, span.label, kb_id=span.kb_id, span_id=span.id)
            parts[i].spans[key].append(moved)
    return parts


def _find_cuts(doc: Doc, max_length: int) -> list[int]:
    inside = numpy.zeros(len(doc) + 1, dtype=bool)
    for spans in (doc.ents, *doc.spans.values()):
        for span in spans:
            inside[span.start + 1 : span.end] = True
    words = get_words(doc)
    sentences = {words[i].i for i in sentence_starts(words)[1:]} | {len(doc)}
    cuts, boundary = [0], 0
    for i in range(1, len(doc) + 1):
        if inside[i]:
            continue
        # A sentence may run over, but a text with no boundaries must be cut somewhere.
        if i in sentences or (i - boundary >= 4 * max_length and doc[i - 1].whitespace_):
            if i - cuts[-1] > max_length and boundary > cuts[-1]:
                cuts.append(boundary)
            boundary = i
    return [*cuts, len(doc)]


def _tokens_only(doc: Doc, *, keep_sentences: bool) -> Doc:
    return Doc(
        doc.vocab,
        words=[token.text for token in doc],
        spaces=[bool(token.whitespace_) for token in doc],
        sent_starts=[token.is_sent_start for token in doc] if keep_sentences else None,
    )
