"""`read_corpus`."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Unpack

import spacy
from spacy.tokens import Doc
from spacy.vocab import create_vocab

from ..core.defaults import LANG, SPANS_KEY
from ..core.label_mask import declare_labels
from ..core.parts import entity_keys
from ..data import corpus
from ..data.log import Log
from ..data.options import ReadOptions
from .arguments import Data, File, Labels, Reading, as_corpus, label_list, read_options
from .calls import calling


def read_corpus(
    data: Data,
    *,
    lang: str | None = None,
    spans_key: str | None = None,
    annotated_labels: Labels | None = None,
    code: File | None = None,
    **reading: Unpack[Reading],
) -> list[Doc]:
    """Read annotations in any format, with the options of `spacy promptner convert`.

    Whatever cannot be kept is counted in a warning.

    data: A file, a folder, or Docs, which are copied.
    RETURNS: A Doc for each text, with the gold in `doc.spans[spans_key]`.
    """
    options, log = read_options(reading), Log()
    declared = label_list(annotated_labels) or options.kept_labels
    with calling(code), as_corpus(data, "data") as path:
        read = read_input(path, None, log, reading=options, lang=lang, key=spans_key or SPANS_KEY)
        docs = [declare_labels(doc, declared) for doc in read]
        corpus.warn_of(log)
    return docs


def read_input(
    input: Path, output: Path | None, log: Log, *, reading: ReadOptions, lang: str | None, key: str
) -> Iterator[Doc]:
    """Read a command's INPUT, but for its own earlier OUTPUT there."""
    lang = lang or LANG
    vocab = create_vocab(lang, spacy.util.get_lang_class(lang).Defaults)
    # Making a pipeline imports every plugin's models, which tokenised files can do without.
    tokenizer = cache(lambda: corpus.tokenize_with(spacy.blank(lang)))
    filled: set[str] = set()
    for doc in corpus.read_corpus(
        input, vocab, lambda text: tokenizer()(text), log, keys=[key], reading=reading, skip=output
    ):
        filled.update(name for name in entity_keys(doc.spans) if len(doc.spans[name]))
        yield doc
    if filled and key not in filled:
        raise ValueError(
            f"{input} has no span in doc.spans['{key}'], but has some under "
            f"{sorted(filled)}. Name one of these with --spans-key."
        )
