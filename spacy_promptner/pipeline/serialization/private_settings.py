"""The settings that a saved config leaves out: local paths, and names from the user's files."""

import os
import re
from pathlib import PureWindowsPath
from typing import Any

from spacy.util import set_dot_to_object, walk_dict
from thinc.api import Config

from ...core.defaults import LEFT_OUT

_FOR_LOADING = ("nlp.", "components.")
_OURS = ("spacy-promptner.", "spacy-transformers.")
_HUB_NAME = re.compile(r"\w[\w.-]*(/[\w.-]+)?", re.ASCII)
_VARIABLE = re.compile(r"\$\{([^}]+)\}")
NAMING = ("annotator", "columns", "fields", "map", "source")
_NOT_NULLABLE = (*NAMING, "start_from")  # null would silently mean something else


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
    loaded = _with_variables(loaded, settings)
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
    aliases = {name: value for name, value in settings.items() if _VARIABLE.fullmatch(str(value))}
    return _with_variables({"paths.encoder", *own}, dict.fromkeys(settings) | aliases)


def _with_variables(names: set[str], settings: dict[str, Any]) -> set[str]:
    """Add the settings that these refer to, by way of any others. A variable may be a section."""
    variables = (x for name in names for x in _VARIABLE.findall(str(settings.get(name))))
    starts = tuple(f"{variable.replace(':', '.')}." for variable in variables)
    more = {name for name in settings if f"{name}.".startswith(starts)} - names
    return _with_variables(names | more, settings) if more else names


def _is_path(value: Any) -> bool:
    """A plain word is none, even where a folder has that name."""
    if not isinstance(value, str) or not re.search(r"[./\\]\w", value):
        return False
    return bool(PureWindowsPath(value).anchor) or _exists(value)


def _exists(name: str) -> bool:
    return os.path.exists(name)  # noqa: PTH110 (pathlib raises for a name that is too long)
