"""Records to Docs, and the registered reader of `.spacy` files."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc, DocBin, Span
from spacy.training import Example
from spacy.training.corpus import walk_corpus
from spacy.util import registry
from spacy.vocab import Vocab

from ..entities import Annotated
from .splitting import split_doc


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


def _tokens_only(doc: Doc, *, keep_sentences: bool) -> Doc:
    return Doc(
        doc.vocab,
        words=[token.text for token in doc],
        spaces=[bool(token.whitespace_) for token in doc],
        sent_starts=[token.is_sent_start for token in doc] if keep_sentences else None,
    )
