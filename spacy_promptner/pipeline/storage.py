"""The state that a pipe saves beside its weights, and the errors of loading it."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from spacy.util import load_config

from ..core.calibration import Calibration
from ..preprocess.fingerprints import KEY_BYTES
from ..util.atomic import WriteError

FORMAT_VERSION = 1


class NewerFormatError(ValueError):
    pass


def dump_state(cfg: dict[str, Any], configured: dict[str, Any]) -> dict[str, Any]:
    """Record the labels, the calibration, and any setting changed after the pipe was made.

    The other settings are in the pipeline's config. Saving them here as well would undo
    the overrides given to `spacy.load`.
    """
    changed = {
        key: {"from": value, "to": cfg[key]}
        for key, value in configured.items()
        if cfg[key] != value
    }
    return {
        "format": FORMAT_VERSION,
        "labels": list(cfg["labels"]),
        "calibration": cfg["calibration"]._asdict(),
        "changed": changed,
    }


def load_state(state: dict[str, Any], configured: dict[str, Any], place: str) -> dict[str, Any]:
    """Give the entries to put in the pipe's `cfg`."""
    if state["format"] > FORMAT_VERSION:
        raise NewerFormatError(
            f"{place} has format {state['format']}, and this spacy-promptner reads formats up "
            f"to {FORMAT_VERSION}. Upgrade spacy-promptner to load it."
        )
    changed = {
        key: change["to"]
        for key, change in state["changed"].items()
        if configured[key] == change["from"]
    }
    calibration = Calibration(**state.get("calibration", {}))
    return {"labels": list(state["labels"]), "calibration": calibration, **changed}


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def verified(data: bytes, expected: str | None) -> bytes:
    """Pass data on if it has the expected checksum, or was saved without one."""
    if expected is not None and checksum(data) != expected:
        raise ValueError("its content is not what was saved, by its checksum")
    return data


def shared_weights(folder: Path) -> list[str]:
    """Find the files of the transformers that a pipeline has saved before this component's.

    RETURNS: Their paths from the component's folder.
    """
    if not (folder.parent / "config.cfg").is_file():
        return []
    config = load_config(folder.parent / "config.cfg")
    names = config.get("nlp", {}).get("pipeline", [])
    before = names[: names.index(folder.name)] if folder.name in names else []
    shared = [x for x in before if config["components"][x].get("factory") == "transformer"]
    return [f"../{name}/model" for name in shared if (folder.parent / name / "model").is_file()]


def dump_keys(keys: set[bytes]) -> bytes:
    return b"".join(sorted(keys))


def load_keys(data: bytes) -> set[bytes]:
    return {data[i : i + KEY_BYTES] for i in range(0, len(data), KEY_BYTES)}


def retuned(
    state: Any, calibration: Calibration, threshold: tuple[float, float] | None = None
) -> dict[str, Any]:
    """Set a calibration. `threshold` is the config's and one that is to win over it, if any."""
    changed = {key: change for key, change in state["changed"].items() if key != "threshold"}
    if threshold is not None:
        changed["threshold"] = dict(zip(("from", "to"), threshold, strict=True))
    return {**state, "calibration": calibration._asdict(), "changed": changed}


@contextmanager
def loading(place: str) -> Iterator[None]:
    """Name the damaged part, whichever library trips over it."""
    try:
        yield
    except (NewerFormatError, MemoryError, ImportError, WriteError):
        raise
    except Exception as error:
        raise ValueError(
            f"Cannot load {place}: it is missing, damaged, or does not fit the pipeline's "
            f"config.cfg ({type(error).__name__}: {str(error)[:300]}). Copy or install the whole "
            "pipeline again, or retrain it."
        ) from error
