"""What `spacy package` is to list as the requirements of an export."""

from importlib.metadata import version

from spacy.language import Language
from spacy.util import get_minor_version_range, split_requirement

from ..pipeline.base import SpanPipe

_FULL = "spacy-promptner"


def set_requirements(nlp: Language) -> None:
    """Ask for the distribution without torch, unless a component of ours is not exported."""
    pipes = [pipe for _, pipe in nlp.components if isinstance(pipe, SpanPipe)]
    blocks = [block for pipe in pipes for block in pipe.model.blocks.values()]
    versions = get_minor_version_range(version(_FULL))
    if all(pipe.model.stage.is_exported for pipe in pipes):
        # `spacy package` adds the full distribution unless it is named. pip skips this mention.
        needed = [f"{_FULL}-runtime{versions}", f'{_FULL}{versions}; extra == "train"']
        needed += ["transformers"] * any("tokenizer" in block.cfg for block in blocks)
    else:
        needed = [f"{_FULL}[onnx]{versions}"]
    others = [x for x in nlp.meta.get("requirements", ()) if split_requirement(x)[0] != _FULL]
    nlp.meta["requirements"] = list(dict.fromkeys([*others, *needed]))
