"""The strings of a vocabulary that a saved pipeline needs. The rest came from texts."""

import re
from collections.abc import Iterable, Iterator
from copy import copy
from pathlib import Path
from typing import Any

import numpy
from spacy.kb import InMemoryLookupKB
from spacy.vocab import Vocab

from ...util.atomic import scratch


def public_vocab(vocab: Vocab, labels: Iterable[str], others: Iterable[Any] = ()) -> Vocab:
    """Keep some labels, the words of any vectors, and what other components need."""
    public: Any = Vocab(lookups=vocab.lookups)
    public._vectors = vocab.vectors  # the setter would bring all the strings along
    keys, labels = list(getattr(vocab.vectors, "key2row", ())), list(labels)
    for pipe in others:
        labels += [x for x in getattr(pipe, "labels", None) or () if isinstance(x, str)]
        keys += _saved_keys(pipe, vocab)
    for string in (*labels, *(vocab.strings[key] for key in keys if key in vocab.strings)):
        public.strings.add(string)
    return public


def on_vocab(pipe: Any, vocab: Vocab) -> Any:
    """Give the pipe, or a copy if it has a knowledge base, which saves its vocabulary's strings."""
    if type(getattr(pipe, "kb", None)) is not InMemoryLookupKB:
        return pipe
    kb, pipe = pipe.kb, copy(pipe)
    pipe.kb = InMemoryLookupKB(vocab, kb.entity_vector_length)  # type: ignore[call-arg]
    with scratch() as folder:
        kb.write_contents(folder / "kb")
        pipe.kb.read_contents(folder / "kb")
    return pipe


def _saved_keys(pipe: Any, vocab: Vocab) -> Iterator[int]:
    """Find the strings that a component saves by their hashes, as spaCy's lemmatizer does."""
    if not hasattr(pipe, "to_disk"):
        return
    with scratch() as folder:
        pipe.to_disk(folder / "pipe", exclude=["vocab", "model"])
        data = b" ".join(map(Path.read_bytes, filter(Path.is_file, folder.rglob("*"))))
    keys = numpy.fromiter((vocab.strings[string] for string in vocab.strings), "uint64")
    yield from set(map(int, re.findall(rb"\d{12,20}", data))).intersection(keys.tolist())
    for start in range(min(len(data), 8)):
        numbers = numpy.frombuffer(data, "uint64", (len(data) - start) // 8, start)
        yield from keys[numpy.isin(keys, numbers) | numpy.isin(keys.byteswap(), numbers)].tolist()
