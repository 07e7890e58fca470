"""Where the training and development data of a run come from."""

import hashlib
import random
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ..data.corpus import DOCUMENT, read_corpus, spans_keys, tokenize_with, warn_of
from ..data.docbins import write_docs
from ..data.log import Log
from ..data.reading import corpus_files


class Splits(NamedTuple):
    train: Path | None
    dev: Path | None
    format: str | None = None

    def settings(self) -> dict[str, Any]:
        given = {"paths.train": self.train, "paths.dev": self.dev}
        paths = {name: path and str(path) for name, path in given.items()}
        formats = {f"corpora.{name}.format": self.format for name in ("train", "dev")}
        return {**paths, **formats} if self.format else paths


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


def make_splits(
    nlp: Language, train: Path, dev: Path | float | None, folder: Path, format: str | None
) -> Splits:
    """Split off a share by document, if asked to, and write both parts to the folder."""
    if not isinstance(dev, float):
        return Splits(train, dev, format)
    if any(file.resolve().parent == folder.resolve() for file in corpus_files(train)):
        raise ValueError(f"The split would overwrite the data in {folder}. Use another OUTPUT.")
    log, keys = Log(), spans_keys(nlp)
    docs = list(read_corpus(train, nlp.vocab, tokenize_with(nlp), log, keys=keys, format=format))
    warn_of(log)
    if len(docs) < 2:
        raise ValueError(f"{train} has too few docs to split. Give a file as DEV, or 'none'.")
    held_out = _hold_out(docs, dev, nlp.config["system"]["seed"])
    write_docs((doc for i, doc in enumerate(docs) if i not in held_out), folder / "train.spacy")
    write_docs((doc for i, doc in enumerate(docs) if i in held_out), folder / "dev.spacy")
    return Splits(folder / "train.spacy", folder / "dev.spacy")


def _hold_out(docs: list[Doc], share: float, seed: int) -> set[int]:
    """Keep the sentences of a document together, unless one document would upset the share."""
    documents: dict[object, list[int]] = defaultdict(list)
    for i, doc in enumerate(docs):
        documents[doc.user_data.get(DOCUMENT, i)].append(i)
    groups = list(documents.values())
    if len(groups) < 2 or max(map(len, groups)) > 2 * min(share, 1 - share) * len(docs):
        groups = [[i] for i in range(len(docs))]
    n_dev = min(max(round(share * len(groups)), 1), len(groups) - 1)
    return {i for group in random.Random(seed).sample(groups, n_dev) for i in group}


def fingerprint(source: Path | float | None) -> str:
    """Identify data by its content, so that a run can resume after its files have moved."""
    if not isinstance(source, Path):
        return str(source)
    digest = hashlib.sha256()
    for file in corpus_files(source):
        digest.update(file.read_bytes())
    return digest.hexdigest()
