"""DocBin files, read and written at the speed of their content."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import srsly
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ...util.atomic import write_files
from ..source import Source

_CHUNK = 1000


def write_docs(docs: Iterable[Doc], path: Path) -> None:
    write_files({path: dump_docs(docs)})


def dump_docs(docs: Iterable[Doc]) -> bytes:
    with _fixed_codecs():
        return DocBin(docs=docs, store_user_data=True).to_bytes()


def dump_storable(docs: Iterable[Doc]) -> bytes:
    """Leave out of a user's Docs a transformer's tensors, and the objects that no file holds."""
    docbin = DocBin()
    with _fixed_codecs():
        for doc in docs:
            docbin.add(doc)
            kept = {key: x for key, x in doc.user_data.items() if _is_storable(key, x)}
            docbin.user_data.append(srsly.msgpack_dumps(kept))
        docbin.store_user_data = True
        return docbin.to_bytes()


def _is_storable(key: Any, value: Any) -> bool:
    if key == ("._.", "trf_data", None, None):
        return False
    try:
        srsly.msgpack_loads(srsly.msgpack_dumps({key: value}), use_list=False)
    except (TypeError, ValueError, OverflowError, NotImplementedError):
        return False
    return True


def first_user_data(path: Path) -> dict[Any, Any]:
    """Read that of a DocBin's first Doc, or nothing if the file is no DocBin."""
    try:
        return dict(srsly.msgpack_loads(DocBin().from_disk(path).user_data[0], use_list=False))
    except (ValueError, LookupError, TypeError):
        return {}


def read_docs(path: Path, vocab: Vocab) -> Iterator[Doc]:
    return load_docs(Source(path), vocab)


def load_docs(source: Source, vocab: Vocab) -> Iterator[Doc]:
    data = source.data
    try:
        docs = DocBin().from_bytes(data).get_docs(vocab)
        while True:
            with _fixed_codecs():
                chunk = list(islice(docs, _CHUNK))
            if not chunk:
                return
            yield from chunk
    except (ValueError, LookupError, TypeError) as error:
        raise source.error(
            "",
            "it is not a DocBin, or is cut short. Save your Docs again with "
            "spacy.tokens.DocBin(docs=docs).to_disk(path).",
        ) from error


@contextmanager
def _fixed_codecs() -> Iterator[None]:
    """List srsly's msgpack codecs once.

    It searches every installed entry point for them at each call, and spaCy makes three calls
    a Doc. For sentences, that is most of the time that a DocBin takes.
    """
    registries = (srsly.msgpack_encoders, srsly.msgpack_decoders)
    for registry in registries:
        vars(registry)["get_all"] = registry.get_all().copy
    try:
        yield
    finally:
        for registry in registries:
            vars(registry).pop("get_all", None)
