"""A trained pipeline is saved with none of the user's words but its labels, and with no path.

spaCy saves every string that it has read, and the config as it was given. It writes both itself,
and lets no component change them. Its `before_to_disk` serves `spacy train` alone, and only a
config that names it. So the methods by which a `Language` saves itself are wrapped.
"""

from collections.abc import Callable
from copy import copy
from functools import cache, wraps
from typing import Any

from spacy.language import Language
from thinc.api import Model

from ...core.defaults import FACTORIES
from .card import encoder_facts
from .private_settings import public_config, public_name
from .vocab import on_vocab, public_vocab


@cache
def save_privately() -> None:
    """From now on, save the `public_copy` of any pipeline that has a trained component of ours."""
    for method in ("to_disk", "to_bytes"):
        setattr(Language, method, _on_public_copy(getattr(Language, method)))


def public_copy(nlp: Language) -> Language:
    """Give a pipeline that is fit for saving alone. It shares its components with the original."""
    ours, config = _ours(nlp), public_config(nlp.config)
    others = [pipe for name, pipe in nlp.components if name not in ours]
    labels = [label for pipe in ours.values() for label in pipe.labels]
    public = copy(nlp)
    public.config, public._pipe_configs = config, config["components"]
    public._meta, public.vocab = dict(nlp.meta), public_vocab(nlp.vocab, labels, others)
    public._components = [(name, on_vocab(pipe, public.vocab)) for name, pipe in nlp.components]
    return public


def _on_public_copy(save: Callable) -> Callable:
    @wraps(save)
    def save_public_copy(nlp: Language, *args: Any, **kwargs: Any) -> Any:
        if not any(pipe.model.has_dim("nO") for pipe in _ours(nlp).values()):
            return save(nlp, *args, **kwargs)  # an untrained one still needs its paths
        _forget_encoder_paths(nlp)
        return save(public_copy(nlp), *args, **kwargs)

    return save_public_copy


def _ours(nlp: Language) -> dict[str, Any]:
    return {name: x for name, x in nlp.components if nlp.get_pipe_meta(name).factory in FACTORIES}


def _forget_encoder_paths(nlp: Language) -> None:
    """A shared transformer saves where it came from, and has no more use for that."""
    for name, pipe in _ours(nlp).items():
        if "encoder" in pipe.cfg["facts"]:
            pipe.cfg["facts"] |= encoder_facts(nlp, name)
    for _, pipe in nlp.components:
        model = getattr(pipe, "model", None)
        for node in model.walk() if isinstance(model, Model) else ():
            if node.attrs.get("has_transformer"):
                node.attrs["name"] = public_name(node.attrs["name"])
                node.transformer.config.name_or_path = ""  # type: ignore[attr-defined]
                node.tokenizer.init_kwargs.pop("cache_dir", None)  # type: ignore[attr-defined]
