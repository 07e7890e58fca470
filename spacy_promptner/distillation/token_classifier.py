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
from ..data.formats.common.tags import UNLABELLED
from ..preprocess.words import get_words
from ..util.gpus import is_gpu_chosen
from ..weights.pretrained import position_limit
from .interface import Labelled
from .passages import plain_tokenizer
from .renaming import NUMBERED_TAG, Renaming

_PREFIXED = re.compile(r"(?P<place>[BIESLUM])[-_](?P<label>.+)", re.IGNORECASE)
_SUFFIXED = re.compile(r"(?P<label>.+)[-_](?P<place>[BIESLUM])", re.IGNORECASE)
_OPENS, _CLOSES = ("B", "S", "U"), ("E", "L", "S", "U")
_TEXTS_AT_ONCE = 16  # on a CPU


class TokenClassifier:
    """A word takes the tag of its first piece, and a span the lowest probability of its words."""

    def __init__(self, name: str, lang: str, renaming: Renaming) -> None:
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
        self._tags = _parse_tags(_tag_names(name, config, renaming))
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


def _tag_names(name: str, config: Any, renaming: Renaming) -> list[str]:
    """A tag that is only numbered takes its name from `label2id`, or from --map."""
    names = [str(config.id2label[i]) for i in range(config.num_labels)]
    inverse = {str(i): str(tag) for tag, i in (config.label2id or {}).items()}
    names = [
        inverse.get(str(i), x) if NUMBERED_TAG.fullmatch(x) else x for i, x in enumerate(names)
    ]
    if unknown := sorted(renaming.tags.keys() - names):
        raise ValueError(
            f"--map names {unknown[0]}, and the teacher '{name}' has no such tag. Its tags are "
            f"{', '.join(names)}."
        )
    if unnamed := [x for x in names if NUMBERED_TAG.fullmatch(x) and not renaming.chooses(x)]:
        raise ValueError(
            f"The teacher '{name}' does not say what its tags {', '.join(unnamed)} mean. Look them "
            "up in its training data, and name each, as in --map LABEL_0=O,LABEL_1=B-PER,"
            "LABEL_2=I-PER."
        )
    return [renaming.tags.get(x, x) for x in names]


def _parse_tags(names: list[str]) -> list[tuple[str, str]]:
    """Give each tag's place in an entity, and its label, which is empty outside one."""
    is_bare = {"B", "I"} <= set(names) <= set("BIESLUMO")
    tags = []
    for name, match in zip(names, _match_scheme(names), strict=True):
        if name in ("O", "o"):
            tags.append(("I", ""))
        elif match:
            tags.append((match["place"].upper(), match["label"]))
        else:
            tags.append((name, UNLABELLED) if is_bare else ("I", name))
    return tags


def _match_scheme(names: list[str]) -> Sequence[re.Match[str] | None]:
    """Read all tags as B-PER, or all as PER-B. A plain label, such as HEPATITIS_B, stays whole."""
    prefixed, suffixed = ([form.fullmatch(x) for x in names] for form in (_PREFIXED, _SUFFIXED))
    if any(match and match["place"] in "BIbi" for match in prefixed):
        return prefixed
    found = list(filter(None, suffixed))
    has_pairs = len({match["label"] for match in found}) < len(found)
    is_inside = all(x in ("O", "o") or x.endswith(("-I", "_I")) for x in names)
    return suffixed if has_pairs or is_inside else [None] * len(names)
