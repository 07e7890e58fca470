"""The texts of a corpus in any format, with or without gold."""

from collections.abc import Iterator
from pathlib import Path

from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..preprocess.spacing import raw_text
from .formats import docbin
from .io.docbins import load_docs
from .log import Log
from .options import UNSETTLED, ReadOptions
from .reading import is_folder, open_corpus


def read_texts(path: Path, log: Log, reading: ReadOptions = UNSETTLED) -> Iterator[tuple[str, str]]:
    """Yield each text after its place. The copies of a text in a tool's export count as one."""
    vocab, seen = Vocab(), set()
    for source, reader in open_corpus(path, log, reading, wants_every_text=True):
        name = source.path.relative_to(path).as_posix() if is_folder(path) else path.name
        if reader is docbin:
            for number, doc in enumerate(load_docs(source, vocab), 1):
                yield f"{name}, doc {number}", raw_text(doc)
            continue
        for record in list(reader.read(source)):
            text = record.text
            if text is None:
                text = raw_text(Doc(vocab, list(filter(None, record.words or ()))))
            if record.answer is None or text not in seen:
                yield f"{name}, {record.place}" if record.place else name, text
            seen.add(text)
