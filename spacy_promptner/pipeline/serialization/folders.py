"""A whole pipeline's folder: saving it, loading it, and naming the file that is damaged."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy
import srsly
from spacy import util
from spacy.language import Language

from ...util.atomic import README, WriteError
from ...util.configs import config_text, dollar_settings
from .card import is_card, write_card
from .private_settings import public_config
from .state import NewerFormatError, loading

_READERS: dict[str, Callable[[Path], object]] = {
    "meta.json": util.load_meta,
    "config.cfg": lambda path: util.load_config(path, interpolate=True)["initialize"],
    "vocab/strings.json": srsly.read_json,
    "vocab/vectors.cfg": srsly.read_json,
    "vocab/vectors": numpy.load,
    "vocab/key2row": srsly.read_msgpack,
    "vocab/lookups.bin": srsly.read_msgpack,
    "tokenizer": lambda path: path.is_dir() or srsly.read_msgpack(path),
}
_COMPONENT_FILES = ("cfg", "model", "seen", "words")


def save_pipeline(nlp: Language, folder: Path) -> None:
    nlp.to_disk(folder)
    (folder / "config.cfg").write_text(config_text(public_config(nlp.config)), encoding="utf-8")
    write_card(folder)  # again, since spaCy's own config doubles a `$`


def load_pipeline(model: str, settings: dict[str, Any] | None = None) -> Language:
    """Load a package or a folder, with overrides by their dotted names."""
    config = Path(model, "config.cfg")
    is_folder = config.is_file() and not util.is_package(model)
    try:
        settings = (dollar_settings(config) if is_folder else {}) | (settings or {})
        return util.load_model(model, config=settings)
    except (NewerFormatError, MemoryError, ImportError, WriteError):
        raise
    except Exception as error:
        if str(error).startswith("Cannot load"):
            raise
        if is_folder or util.is_package(model):
            _name_damaged(Path(model) if is_folder else util.get_package_path(model))
        if is_folder and not isinstance(error, OSError):
            raise ValueError(f"Cannot load the pipeline of {config}. {error}") from error
        raise ValueError(
            f"Cannot load the pipeline '{model}'. Name an installed one, or a folder that "
            f"training wrote, such as OUTPUT/model-best. {error}"
        ) from error


def pipeline_files(folder: Path) -> Iterator[Path]:
    """List the files that saving a pipeline of ours has put in a folder."""
    yield from (folder / name for name in _READERS)
    if is_card(folder / README):
        yield folder / README
    with suppress(OSError, ValueError, KeyError):
        for name in util.load_config(folder / "config.cfg")["nlp"]["pipeline"]:
            yield from (folder / name / file for file in _COMPONENT_FILES)


def _name_damaged(root: Path) -> None:
    """spaCy's errors do not say which file they are about."""
    folder = next((path.parent for path in sorted(root.glob("*/config.cfg"))), root)
    folder = root if (root / "config.cfg").exists() else folder
    for name, read in _READERS.items():
        if (folder / name).exists():  # or else its error does
            with loading(str(folder / name)):
                read(folder / name)
    if not (folder / "config.cfg").exists():
        return
    for name, settings in util.load_config(folder / "config.cfg")["components"].items():
        if settings.get("factory") == "transformer":
            with loading(str(folder / name / "model")):
                srsly.read_msgpack(folder / name / "model")
