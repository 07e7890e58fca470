"""A Hugging Face token classifier as a teacher."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from spacy.util import minibatch
from thinc.api import get_torch_default_device
from transformers import AutoConfig, AutoModelForTokenClassification, AutoTokenizer

from ..core.entities import Entity
from ..core.windows import GPU_SCALE
from ..preprocess.words import get_words
from ..util.gpus import is_gpu_chosen
from ..weights.pretrained import position_limit
from .interface import Labelled
from .passages import plain_tokenizer

_TAG = re.compile(r"(?:([BIESLUM])[-_])?(.*)", re.DOTALL)
_OPENS, _CLOSES = ("B", "S", "U"), ("E", "L", "S", "U")
_TEXTS_AT_ONCE = 16  # on a CPU


class TokenClassifier:
    """A word takes the tag of its first piece, and a span the lowest probability of its words."""

    def __init__(self, name: str, lang: str) -> None:
        try:
            config = AutoConfig.from_pretrained(name, trust_remote_code=False)
            if not any(x.endswith("ForTokenClassification") for x in config.architectures or ()):
                raise ValueError("it is no token classifier")
            self._tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            if not self._tokenizer.is_fast:
                raise ValueError("its tokenizer gives no offsets")
            self._model: Any = AutoModelForTokenClassification.from_pretrained(
                name, dtype="float32", trust_remote_code=False, use_kernels=False
            )
        except Exception as error:  # each library here has errors of its own
            cause = str(error).strip().partition("\n")[0]
            if "custom code" in str(error):
                cause = "it needs remote code, which is never run"
            raise ValueError(
                f"Cannot load the teacher '{name}': {cause}\nGive a spaCy pipeline, a term list's "
                "file, or a token classifier on huggingface.co or in a folder."
            ) from error
        self._model.to(get_torch_default_device()).eval()
        self._at_once = round(_TEXTS_AT_ONCE * GPU_SCALE) if is_gpu_chosen() else _TEXTS_AT_ONCE
        self._words = plain_tokenizer(lang)
        self._most = min(position_limit(self._model.base_model) or 512, 512)
        tags = (_TAG.fullmatch(config.id2label[i]) for i in range(config.num_labels))
        self._tags = [(tag[1] or "I", "" if tag[0] == "O" else tag[2]) for tag in tags if tag]
        self.labels = sorted({label for _, label in self._tags if label})

    def label(self, texts: Sequence[str]) -> list[Labelled]:
        labelled = []
        with self._words.memory_zone():
            for batch in minibatch(texts, self._at_once):
                for text, pieces in zip(batch, self._tag_pieces(batch), strict=True):
                    scores = dict(self._decode(text, pieces))
                    labelled.append(Labelled(list(scores), scores))
        return labelled

    @torch.no_grad()
    def _tag_pieces(self, texts: list[str]) -> list[dict[int, tuple[int, float]]]:
        """Map each character to its piece's tag and that tag's probability."""
        encoded = self._tokenizer(
            texts,
            padding=True,
            truncation=True,
            max_length=self._most,
            stride=self._most // 8,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
            return_tensors="pt",
        )
        owners, offsets = (
            encoded.pop(x).tolist() for x in ("overflow_to_sample_mapping", "offset_mapping")
        )
        tagged: list[dict[int, tuple[int, float]]] = [{} for _ in texts]
        for rows in minibatch(range(len(owners)), self._at_once):
            inputs = {name: each[rows].to(self._model.device) for name, each in encoded.items()}
            best = self._model(**inputs).logits.softmax(-1).max(-1)
            for row, tags, chances in zip(
                rows, best.indices.tolist(), best.values.tolist(), strict=True
            ):
                for (start, end), *tag in zip(offsets[row], tags, chances, strict=True):
                    for character in range(start, end):
                        tagged[owners[row]].setdefault(character, (tag[0], tag[1]))
        return tagged

    def _decode(
        self, text: str, pieces: dict[int, tuple[int, float]]
    ) -> Iterator[tuple[Entity, float]]:
        entity, score = None, 1.0
        for word in get_words(self._words.tokenizer(text)):
            tag, chance = pieces.get(word.idx, (None, 1.0))
            prefix, label = ("I", "") if tag is None else self._tags[tag]
            if entity and (prefix in _OPENS or label != entity.label):
                yield entity, score
                entity = None
            if label:
                score = min(score, chance) if entity else chance
                entity = Entity(entity.start if entity else word.idx, word.idx + len(word), label)
            if entity and prefix in _CLOSES:
                yield entity, score
                entity = None
        if entity:
            yield entity, score
