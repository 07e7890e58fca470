"""What Python code may give, in the form that the commands give it."""

import json
import os
import shutil
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypedDict

from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.training import Example
from spacy.util import dict_to_dot

from ..core.label_mask import parse_labels
from ..data.io.docbins import dump_storable
from ..data.io.held import holding
from ..data.options import ReadOptions
from ..distillation.llm.options import LlmKeywords

File = str | os.PathLike[str]
Data = File | Iterable[Doc] | Iterable[Example] | DocBin
"""An annotated file in any format, a folder of them, or Docs. Of an Example, the gold is read."""
Model = File | Language
"""A pipeline, or its folder or package."""
Labels = str | Iterable[str]


class Reading(TypedDict, total=False):
    """The keywords that say how to read annotations. See `ReadOptions`."""

    format: str | None
    annotator: str | int | None
    empty: str | None
    columns: str | Iterable[str | int] | None
    offsets: str | None
    labels: Labels | None
    map: str | Mapping[str, str] | None
    fields: str | Mapping[str, str] | None
    quotes: str | None


class ReadingAndLlm(Reading, LlmKeywords):
    """The last keywords of a function that can ask an LLM."""


def read_options(reading: Reading) -> ReadOptions:
    """These are a function's last keywords, so any that it does not have ends up here."""
    for name in sorted(reading.keys() - Reading.__optional_keys__):
        raise TypeError(
            f"There is no keyword {name!r}. See help() on the function. A config's setting goes "
            "in overrides, as in overrides={'training.dropout': 0.2}."
        )
    return ReadOptions(**{name: _as_flag(x) for name, x in reading.items() if x is not None})


def _as_flag(value: Any) -> str:
    if isinstance(value, Mapping):
        value = [f"{old}={new}" for old, new in value.items()]
    if isinstance(value, str) or not isinstance(value, Iterable):
        return str(value)
    return ",".join(sorted(value) if isinstance(value, set) else map(str, value))


def label_list(labels: Labels | None) -> list[str] | None:
    return None if labels is None else parse_labels([_as_flag(labels)])


def dotted(overrides: Mapping[str, Any] | None) -> dict[str, Any]:
    """Take a config's settings by their dotted names, or nested in their sections."""
    settings: dict[str, Any] = {}
    for name, value in json.loads(json.dumps(dict(overrides or {}), default=_plain)).items():
        if "." not in name and not isinstance(value, dict):
            raise ValueError(
                f"The override {name!r} lacks its section. Put that in front, as in "
                "'training.dropout'."
            )
        settings |= {name: value} if "." in name else dict_to_dot({name: value}, for_overrides=True)
    return settings


def _plain(value: Any) -> Any:
    """Give what JSON can hold, for a path or one of NumPy's numbers."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"A config cannot hold {value!r:.80}. Give numbers, strings, lists and dicts.")


def whole(name: str, value: int | None, least: int = 1, most: int | None = None) -> int | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} is {value!r:.80}. Give a whole number.")
    if value < least or (most is not None and value > most):
        wanted = f"at least {least}" if most is None else f"from {least} to {most}"
        raise ValueError(f"{name} is {value}. Give a number that is {wanted}.")
    return int(value)


def as_path(name: str, path: File) -> Path:
    """Expand `~`, as a shell does for a command."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"{name} is a {type(path).__name__}. Give a path.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises for an unknown user)


def as_name(name: str, model: File) -> str:
    """A package, a model on the Hub and a folder are told apart by their spelling, which stays."""
    if not isinstance(model, str | os.PathLike):
        loaded = "" if name == "encoder" else ", or a whole pipeline"
        raise TypeError(f"{name} is a {type(model).__name__}. Give a name or a path{loaded}.")
    path = as_path(name, model)
    return model if isinstance(model, str) and not model.startswith("~") else str(path)


@contextmanager
def as_corpus(data: Data, name: str, lang: str | None = None) -> Iterator[Path]:
    """Yield a path to read. Docs are read as their DocBin would be, so they are never changed.

    name: The argument's, by which messages point to the Docs.
    lang: The language that they are taken to have, for want of the user's choice.
    """
    if isinstance(data, str | os.PathLike):
        yield as_path(name, data)
        return
    packed = data.to_bytes() if isinstance(data, DocBin) else dump_storable(_docs(data, name, lang))
    with holding(name, packed) as path:
        yield path


def _docs(data: Any, name: str, lang: str | None) -> Iterator[Doc]:
    if not isinstance(data, Iterable):
        raise TypeError(
            f"{name} has the type {type(data).__name__}. Give a path, or a list of Docs."
        )
    number = 0
    for number, item in enumerate([data] if isinstance(data, Doc) else data, 1):
        if not isinstance(item, Doc | Example):
            raise TypeError(
                f"Item {number} of {name} is a {type(item).__name__}. Give one path, or a list of "
                "Docs. `read_corpus` makes those from a file of annotations in any format."
            )
        doc = item if isinstance(item, Doc) else item.reference
        if number == 1 and lang and doc.lang_ not in ("", lang):
            warnings.warn(
                f"The Docs of {name} are in {doc.lang_!r}, but the pipeline gets the tokenizer of "
                f"{lang!r}, as it would for a file. Give lang={doc.lang_!r}.",
                stacklevel=1,
            )
        yield doc
    if not number:
        raise ValueError(f"{name} has no Doc. If it is a generator, it may have been used up.")


@contextmanager
def as_folder(model: Model, name: str = "model") -> Iterator[str]:
    """Yield what loads the model. A pipeline in memory is saved as it now is, for that long."""
    if not isinstance(model, Language):
        yield as_name(name, model)
        return
    with TemporaryDirectory() as home, saved(model, Path(home, name), name) as folder:
        yield folder


@contextmanager
def saved(nlp: Language, folder: Path, name: str) -> Iterator[str]:
    """Save a pipeline for a while. An error names the argument, and not a folder that is gone."""
    from ..pipeline.serialization.folders import save_pipeline

    try:
        save_pipeline(nlp, folder)
        yield str(folder)
    except ValueError as error:
        if type(error) is ValueError:
            error.args = (str(error).replace(str(folder), f"<{name}>"),)
        raise
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def home_of(model: Model | None) -> str | None:
    """Give the folder that a model is in, or was loaded from, which no job may write over."""
    if isinstance(model, Language):
        return None if model.path is None else str(model.path)
    return None if model is None else as_name("model", model)
