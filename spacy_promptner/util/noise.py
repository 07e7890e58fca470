"""What libraries print that is of no concern to our user."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# The weight and the status, in a row of the table
_ROW = re.compile(r"^(\S[^|\n]*?) *\| ([A-Z]+) *\|", re.MULTILINE)


@contextmanager
def without_noise() -> Iterator[None]:
    logger = logging.getLogger("transformers.modeling_utils")
    is_outermost = _matters not in logger.filters
    logger.addFilter(_matters)
    try:
        with warnings.catch_warnings():
            # CuPy's, for each array that thinc hands to torch, as it does for a shared transformer
            warnings.filterwarnings("ignore", r".*deprecated.*from_dlpack", module=r"thinc\.")
            yield
    finally:
        if is_outermost:
            logger.removeFilter(_matters)


@contextmanager
def without_loading_bars() -> Iterator[None]:
    """transformers' public switch also resets the Hub's bars, and cannot put those back."""
    from unittest.mock import patch

    with patch("transformers.utils.logging._tqdm_active", False, create=True):
        yield


def _matters(record: logging.LogRecord) -> bool:
    """Drop transformers' load report, unless a weight that we use did not load.

    Most checkpoints have a head to spare, and many lack the pooler. Only the question classifier
    reads that, and it trains a new one.
    """
    text = _COLOUR.sub("", record.getMessage())
    rows = _ROW.findall(text) if "LOAD REPORT" in text else []
    return not rows or not all(
        status == "UNEXPECTED" or (status == "MISSING" and "pooler" in weight.split("."))
        for weight, status in rows
    )
