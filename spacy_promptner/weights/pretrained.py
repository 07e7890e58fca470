"""Hugging Face encoders: fetching one, and rebuilding it. transformers is imported on use."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from spacy.language import Language
from thinc.api import Model

from ..core.defaults import ENCODER, LEFT_OUT
from ..preprocess.tokenizer import Tokenizer
from ..util.atomic import scratch


def load_config(name: str) -> Any:
    from transformers import AutoConfig

    with explained(name):
        if name == LEFT_OUT:
            raise ValueError("it was a local folder, whose path a saved pipeline does not keep.")
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    if config.is_encoder_decoder:
        raise ValueError(
            f"'{name}' is an encoder-decoder model ({config.model_type}). "
            f"Name an encoder instead, such as '{ENCODER}'."
        )
    return config


def check_layers(name: str, layers: int | None) -> None:
    if layers is not None and not 1 <= layers <= (most := load_config(name).num_hidden_layers):
        raise ValueError(
            f"The encoder '{name}' has {most} layers, so it cannot keep {layers}. Give --layers a "
            f"number from 1 to {most}."
        )


def load_pretrained(name: str) -> tuple[Any, dict[str, bytes]]:
    """Load the model, in float32 whatever its checkpoint holds, and its tokenizer's files."""
    from transformers import AutoModel, AutoTokenizer

    config = load_config(name)
    with explained(name):
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        if len(tokenizer) <= len(set(tokenizer.all_special_ids)):
            raise ValueError("it has no tokenizer files")
        model = AutoModel.from_pretrained(
            name, config=config, dtype="float32", trust_remote_code=False, use_kernels=False
        )
    with scratch() as folder:
        tokenizer.save_pretrained(folder)
        return model, {p.name: p.read_bytes() for p in sorted(folder.iterdir()) if p.is_file()}


def load_tokenizer(files: dict[str, bytes]) -> Tokenizer:
    return _load_tokenizer(tuple(files.items()))


@lru_cache(maxsize=1)  # it can take seconds, and a pipeline's two encoders usually have the same
def _load_tokenizer(files: tuple[tuple[str, bytes], ...]) -> Tokenizer:
    from transformers import AutoTokenizer

    with scratch() as folder:
        for name, content in files:
            Path(folder, Path(name).name).write_bytes(content)
        return Tokenizer(AutoTokenizer.from_pretrained(folder, trust_remote_code=False))


def keep_off_hub_kernels(nlp: Language) -> None:
    """Stop the pipeline's shared transformers from fetching native code from the Hub.

    transformers does that on a GPU at each change of mode, unless it is told not to on loading.
    """
    for _, pipe in nlp.components:
        model = getattr(pipe, "model", None)
        if not isinstance(model, Model) or "has_transformer" not in model.attrs:
            continue
        if not model.attrs["has_transformer"]:
            model.init = partial(_load_without_kernels, model.init)
        elif getattr(model.transformer, "use_kernels", False):  # type: ignore[attr-defined]
            model.transformer.use_kernels = False  # type: ignore[attr-defined]


def _load_without_kernels(init: Callable, model: Model, **kwargs: Any) -> Any:
    """spacy-transformers passes no option on to the loading, so the environment has to."""
    if model.attrs["name"] == LEFT_OUT and not model.attrs["has_transformer"]:
        load_config(LEFT_OUT)  # which says what to do
    with patch.dict(os.environ, USE_HUB_KERNELS="NO"):
        return init(model, **kwargs)


def rebuild(config_json: str) -> Any:
    """Make a model with fresh weights from its saved configuration, with no network."""
    from transformers import AutoConfig, AutoModel

    settings = json.loads(config_json)
    if isinstance(windows := settings.get("attention_window"), list):
        # A saved Longformer may still list the layers that were dropped.
        settings["attention_window"] = windows[: settings["num_hidden_layers"]]
    config = AutoConfig.for_model(**settings)
    return AutoModel.from_config(config, dtype="float32", trust_remote_code=False)


def without_paths(cfg: dict[str, Any]) -> dict[str, Any]:
    """transformers notes where a model or a tokenizer came from, in its JSON configuration."""

    def drop_paths(settings: dict[str, Any]) -> dict[str, Any]:
        return {x: settings[x] for x in settings if x not in ("_name_or_path", "cache_dir")}

    def cleaned(text: str | bytes) -> str:
        return json.dumps(json.loads(text, object_hook=drop_paths))

    files = {
        name: cleaned(data).encode() if name == "tokenizer_config.json" else data
        for name, data in cfg["tokenizer"].items()
    }
    return cfg | {"config": cleaned(cfg["config"]), "tokenizer": files}


def position_limit(model: Any) -> int | None:
    """The most pieces that the model can read. Tokenizers often misstate this."""
    limit = getattr(model.config, "max_position_embeddings", None)
    if limit is None or limit < 0:
        return None
    # RoBERTa and its relatives number their positions from after the padding id.
    padding = getattr(getattr(model, "embeddings", None), "padding_idx", None)
    return int(limit if padding is None else limit - padding - 1)


def suggested_rate(config: Any) -> float:
    """A peak learning rate: 2e-4 for MiniLM-L6, 5e-5 for base and 2e-5 for large encoders."""
    size = config.hidden_size * config.num_hidden_layers
    return float(f"{min(2e-4 * 384 * 6 / size, 1e-3):.1g}")


def gains_from_context(config: Any, layers: int | None = None) -> bool:
    """Whether it is at least a base encoder, by its width and the layers that it keeps."""
    return bool(config.hidden_size * (layers or config.num_hidden_layers) >= 768 * 12)


@contextmanager
def explained(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub client, transformers and safetensors each have their own
        cause = str(error).strip().partition("\n")[0]
        raise ValueError(
            f"Cannot load the encoder '{name}': {cause}\nGive a model's name on huggingface.co, "
            f"such as '{ENCODER}', or a folder with its config, weights and tokenizer. "
            "Set it with --encoder, or with --paths.encoder for `spacy train`."
        ) from error
