"""The settings that a saved config leaves out: local paths, and an annotator's name."""

import os
import re
from pathlib import PureWindowsPath
from typing import Any

from spacy.util import set_dot_to_object, walk_dict
from thinc.api import Config

from ..core.defaults import LEFT_OUT

_FOR_LOADING = ("nlp.", "components.")
_OURS = ("spacy-promptner.", "spacy-transformers.")
_HUB_NAME = re.compile(r"\w[\w.-]*(/[\w.-]+)?", re.ASCII)
_VARIABLE = re.compile(r"\$\{([^}]+)\}")
_NOT_NULLABLE = ("annotator", "source", "start_from")  # null would silently mean something else


def public_config(config: Config) -> Config:
    public = config.copy()
    for setting, value in _stand_ins(config).items():
        set_dot_to_object(public, setting, value)
    return public


def private_settings(config: Config) -> dict[str, Any]:
    """Give the overrides that put back what training needs, and `public_config` leaves out."""
    settings, encoders = _settings(config), _encoder_settings(config)
    return {name: settings[name] for name in _stand_ins(config) if name not in encoders}


def public_name(encoder: str) -> str:
    """Keep the name of a model on the Hub, and not that of a folder."""
    return encoder if _HUB_NAME.fullmatch(encoder) and not _exists(encoder) else LEFT_OUT


def _stand_ins(config: Config) -> dict[str, Any]:
    """A path that another component reads on loading has to stay."""
    settings, encoders = _settings(config), _encoder_settings(config)
    loaded = {name for name in settings if name.startswith(_FOR_LOADING)} - encoders
    loaded |= {variable for name in loaded for variable in _variables(settings[name])}
    stand_ins: dict[str, Any] = {}
    for name, value in settings.items():
        key = name.rpartition(".")[2]
        if name in loaded or key.startswith("@") or _VARIABLE.fullmatch(str(value)):
            continue
        if isinstance(value, list) and any(map(_is_path, value)):
            stand_ins[name] = None
        elif not isinstance(value, str):
            continue
        elif name in encoders:
            stand_ins[name] = public_name(value)
        elif key in _NOT_NULLABLE:
            stand_ins[name] = LEFT_OUT
        elif name.startswith("paths.") or key.endswith(("path", "file", "dir")) or _is_path(value):
            stand_ins[name] = None
    return {name: value for name, value in stand_ins.items() if value != settings[name]}


def _settings(config: Config) -> dict[str, Any]:
    return {".".join(path): value for path, value in walk_dict(config)}


def _encoder_settings(config: Config) -> set[str]:
    """Name the settings that name a pretrained encoder, and the variables that they take."""
    settings = _settings(config)
    blocks = (name.removesuffix(".name") for name in settings if name.endswith(".name"))
    own = {f"{x}.name" for x in blocks if settings.get(f"{x}.@architectures", "").startswith(_OURS)}
    return {"paths.encoder", *own, *(x for name in own for x in _variables(settings[name]))}


def _variables(value: Any) -> list[str]:
    return [name.replace(":", ".") for name in _VARIABLE.findall(str(value))]


def _is_path(value: Any) -> bool:
    """A plain word is none, even where a folder has that name."""
    if not isinstance(value, str) or not re.search(r"[./\\]\w", value):
        return False
    return bool(PureWindowsPath(value).anchor) or _exists(value)


def _exists(name: str) -> bool:
    return os.path.exists(name)  # noqa: PTH110 (pathlib raises for a name that is too long)
