"""Config files in which a `$` stays one.

confection writes it as `$$`, and reads that back as two unless it also fills in the variables,
which spaCy does not ask for. JSON's escape for the sign survives every way of reading.
"""

import re
from pathlib import Path
from typing import Any

from spacy import util
from thinc.api import Config

_VALUE = re.compile(r" = .*")
_REFERENCE = re.compile(r"\$\{([^${}]+)\}")


def config_text(config: Config) -> str:
    return _escaped(config.to_str()) + "\n"


def parse_config(text: str, overrides: dict[str, Any] | None = None) -> Config:
    """Read a config that spaCy or we wrote, and leave its variables in."""
    return util.load_config_from_str(_escaped(text), overrides=overrides or {}, interpolate=False)


def read_config(path: Path, overrides: dict[str, Any] | None = None) -> Config:
    return parse_config(path.read_text(encoding="utf-8"), overrides)


def dollar_settings(path: Path) -> dict[str, Any]:
    """Give the overrides with which spaCy reads this file as `read_config` does."""
    theirs = util.dict_to_dot(util.load_config(path), for_overrides=True)
    ours = util.dict_to_dot(read_config(path), for_overrides=True)
    return {name: value for name, value in ours.items() if value != theirs[name]}


def _escaped(text: str) -> str:
    return _VALUE.sub(lambda value: value[0].replace("$$", r"\u0024"), text)


def has_gold_preproc(config: Config, split: str) -> bool:
    """Tell whether the "train" or "dev" corpus is read on its own tokens and sentences."""
    corpus = _setting(config, f"training.{split}_corpus") or f"corpora.{split}"
    return _setting(config, f"{corpus}.gold_preproc") is True


def _setting(config: dict[str, Any], name: str, via: tuple[str, ...] = ()) -> Any:
    """Give the interpolated value at a dotted name, or None. via: The names that led to this one.

    While components are being added, the whole config may refer to ones that it lacks.
    """
    value: Any = None if name in via else config
    for key in re.split("[.:]", name):
        value = value.get(key) if isinstance(value, dict) else None
        if isinstance(value, str) and (match := _REFERENCE.fullmatch(value)):
            value = _setting(config, match[1], (*via, name))
    return value
