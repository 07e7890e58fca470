"""What `spacy package` is to list as the requirements of an export."""

from importlib.metadata import version

from spacy.language import Language
from spacy.util import get_minor_version_range, split_requirement

from ..models.graph import GraphShim
from ..models.interface import shims_of
from ..pipeline.base import SpanPipe

_FULL = "spacy-promptner"


def set_requirements(nlp: Language) -> None:
    """Ask for the distribution without torch, unless a component of ours is not exported."""
    pipes = [pipe for _, pipe in nlp.components if isinstance(pipe, SpanPipe)]
    shims = [shim for pipe in pipes for shim in shims_of(pipe.model)]
    versions = get_minor_version_range(version(_FULL))
    if all(isinstance(shim, GraphShim) for shim in shims):
        # `spacy package` adds the full distribution unless it is named. pip skips this mention.
        needed = [f"{_FULL}-runtime{versions}", f'{_FULL}{versions}; extra == "train"']
        needed += ["transformers"] * any("tokenizer" in shim.cfg for shim in shims)
    else:
        needed = [f"{_FULL}[onnx]{versions}"]
    others = [x for x in nlp.meta.get("requirements", ()) if split_requirement(x)[0] != _FULL]
    nlp.meta["requirements"] = list(dict.fromkeys([*others, *needed]))
