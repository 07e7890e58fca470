"""The state that a pipe saves beside its weights, and the errors of loading it."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..core.calibration import Calibration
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
    calibration = Calibration(**state["calibration"])
    return {"labels": list(state["labels"]), "calibration": calibration, **changed}


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def verified(data: bytes, expected: str | None) -> bytes:
    """Pass data on if it has the expected checksum, or was saved without one."""
    if expected is not None and checksum(data) != expected:
        raise ValueError("its content is not what was saved, by its checksum")
    return data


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
