"""Where the training and development data of a run come from."""

import hashlib
import random
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ..data.corpus import DOCUMENT, read_corpus, spans_keys, tokenize_with, warn_of
from ..data.docbins import write_docs
from ..data.log import Log
from ..data.options import UNSETTLED, ReadOptions
from ..data.reading import corpus_files, open_corpus
from ..output import write_files


class Splits(NamedTuple):
    train: Path | None
    dev: Path | None
    reading: ReadOptions = UNSETTLED

    def settings(self) -> dict[str, Any]:
        given = {"paths.train": self.train, "paths.dev": self.dev}
        paths = {name: path and str(path) for name, path in given.items()}
        flags = self.reading.given().items()
        return paths | {f"corpora.{name}.{k}": v for name in ("train", "dev") for k, v in flags}


def parse_dev(dev: str) -> Path | float | None:
    """Read the DEV argument: a path, a share of the training docs, or `none`."""
    if Path(dev).exists():
        return Path(dev)
    if dev.lower() == "none":
        return None
    try:
        share = float(dev)
    except ValueError:
        share = 0.0
    if not 0 < share < 1:
        raise ValueError(
            f"DEV is '{dev}', and there is no such file or folder. Give an annotated file, a "
            "share of the training docs between 0 and 1 such as 0.1, or 'none'."
        )
    return share


@contextmanager
def making_splits(
    nlp: Language, train: Path, dev: Path | float | None, folder: Path, reading: ReadOptions
) -> Iterator[tuple[Splits, Splits]]:
    """Split off a share by document, if asked to. Yield where the data is now, and will stay.

    The two parts reach the folder only if the block succeeds.
    """
    if not isinstance(dev, float):
        yield Splits(train, dev, reading), Splits(train, dev, reading)
        return
    if any(file.resolve().parent == folder.resolve() for file in corpus_files(train)):
        raise ValueError(f"The split would overwrite the data in {folder}. Use another OUTPUT.")
    log, keys = Log(), spans_keys(nlp)
    docs = list(read_corpus(train, nlp.vocab, tokenize_with(nlp), log, keys=keys, reading=reading))
    warn_of(log)
    if len(docs) < 2:
        raise ValueError(f"{train} has too few docs to split. Give a file as DEV, or 'none'.")
    held_out = _hold_out(docs, dev, nlp.config["system"]["seed"])
    with TemporaryDirectory() as name:
        parts = [Path(name, "train.spacy"), Path(name, "dev.spacy")]
        for part, is_dev in zip(parts, (False, True), strict=True):
            write_docs((doc for i, doc in enumerate(docs) if (i in held_out) == is_dev), part)
        docs.clear()
        yield Splits(parts[0], parts[1]), Splits(folder / parts[0].name, folder / parts[1].name)
        write_files({folder / part.name: part.read_bytes() for part in parts})


def _hold_out(docs: list[Doc], share: float, seed: int) -> set[int]:
    """Keep the sentences of a document together, unless that misses the share by far."""
    documents: dict[object, list[int]] = defaultdict(list)
    for i, doc in enumerate(docs):
        documents[doc.user_data.get(DOCUMENT, i)].append(i)
    wanted = min(max(round(share * len(docs)), 1), len(docs) - 1)
    held_out: set[int] = set()
    for group in random.Random(seed).sample(list(documents.values()), len(documents)):
        if len(held_out) + len(group) / 2 <= wanted:
            held_out.update(group)
    if abs(len(held_out) - wanted) <= min(wanted, len(docs) - wanted) / 3:
        return held_out
    return set(random.Random(seed).sample(range(len(docs)), wanted))


def fingerprint(source: Path | float | None, reading: ReadOptions) -> str:
    """Identify data by its content, so that a run can resume after its files have moved."""
    if not isinstance(source, Path):
        return str(source)
    digest = hashlib.sha256()
    for file, _ in open_corpus(source, Log(), reading):
        digest.update(file.data)
    return digest.hexdigest()
