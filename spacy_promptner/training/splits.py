"""Where the training and development data of a run come from."""

import hashlib
import random
from pathlib import Path
from typing import NamedTuple

from spacy.vocab import Vocab

from ..data.corpus import corpus_files, read_docs, write_docs


class Splits(NamedTuple):
    train: Path
    dev: Path | None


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
            f"DEV is '{dev}', and there is no such file or folder. Give a .spacy file, a share "
            "of the training docs between 0 and 1 such as 0.1, or 'none'."
        )
    return share


def make_splits(train: Path, dev: Path | float | None, folder: Path, seed: int) -> Splits:
    """Split off a share by document, if asked to, and write both parts to the folder."""
    if not isinstance(dev, float):
        return Splits(train, dev)
    splits = Splits(folder / "train.spacy", folder / "dev.spacy")
    if any(file.resolve().parent == folder.resolve() for file in corpus_files(train)):
        raise ValueError(f"The split would overwrite the data in {folder}. Use another OUTPUT.")
    docs = list(read_docs(train, Vocab()))
    if len(docs) < 2:
        raise ValueError(f"{train} has too few docs to split. Give a file as DEV, or 'none'.")
    n_dev = min(max(round(dev * len(docs)), 1), len(docs) - 1)
    held_out = set(random.Random(seed).sample(range(len(docs)), n_dev))
    write_docs((doc for i, doc in enumerate(docs) if i not in held_out), folder / "train.spacy")
    write_docs((doc for i, doc in enumerate(docs) if i in held_out), folder / "dev.spacy")
    return splits


def fingerprint(source: Path | float | None) -> str:
    """Identify data by its content, so that a run can resume after its files have moved."""
    if not isinstance(source, Path):
        return str(source)
    digest = hashlib.sha256()
    for file in corpus_files(source):
        digest.update(file.read_bytes())
    return digest.hexdigest()
