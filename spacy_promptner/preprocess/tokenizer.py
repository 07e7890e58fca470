"""Words to word pieces."""

from collections.abc import Sequence
from functools import partial
from threading import Lock
from typing import Any

MAX_WORD_PIECES = 24
_MAX_WORD_CHARS = 96
_GLUE = "\u00b6"  # a sign that no vocabulary joins to what follows it
_TOKENIZER_LOCK = Lock()  # each call sets options on the Rust tokenizer, which threads share


class Tokenizer:
    """A Hugging Face tokenizer that splits each word alone, so none shifts another's pieces."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        probe = tokenizer("a", return_special_tokens_mask=True)
        special = probe["special_tokens_mask"]
        self.prefix: list[int] = probe["input_ids"][: special.index(0)]
        self.suffix: list[int] = probe["input_ids"][len(special) - special[::-1].index(0) :]
        pair = tokenizer("a", "a", return_token_type_ids=True)
        n_text = special.count(0)
        self.middle: list[int] = pair["input_ids"][
            len(self.prefix) + n_text : -n_text - len(self.suffix)
        ]
        self.has_types: bool = any(pair["token_type_ids"])
        self.padding: int = tokenizer.pad_token_id or 0
        self._unknown: int = tokenizer.unk_token_id or 0
        mask = tokenizer.mask_token_id
        self.mask: int = self._unknown if mask is None else mask

    def __call__(self, words: list[str], glued: Sequence[int] = ()) -> list[list[int]]:
        """Give every word from 1 to `MAX_WORD_PIECES` pieces. A huge word keeps its first ones.

        glued: Indexes the words that follow no space, and so get no mark of a word's start.
        """
        # Some tokenizers mark the start of any text, so a sign goes first and takes the mark.
        after_sign = [_GLUE + words[i] for i in glued]
        distinct = list(dict.fromkeys([_GLUE, *words, *after_sign]))
        ids = dict(zip(distinct, self._ids(distinct), strict=True))
        pieces, sign = [ids[word] for word in words], ids[_GLUE]
        for i, text in zip(glued, after_sign, strict=True):
            if ids[text][: len(sign)] == sign:
                pieces[i] = ids[text][len(sign) :]
        return [own[:MAX_WORD_PIECES] or [self._unknown] for own in pieces]

    def spell(self, words: list[str]) -> list[list[str]]:
        """Cut the text of each piece from its word, so that it has its case and no `##`."""
        if not self._tokenizer.is_fast:  # it gives no offsets, so its own spelling must do
            tokens = map(self._tokenizer.convert_ids_to_tokens, self(words))
            return [[piece.removeprefix("##").strip() for piece in word] for word in tokens]
        distinct = list(dict.fromkeys(words))
        texts, encoded = self._encode(distinct, return_offsets_mapping=True)
        pieces = {
            word: [text[start:end].strip() for start, end in offsets[:MAX_WORD_PIECES]]
            or [text.strip()]
            for word, text, offsets in zip(distinct, texts, encoded["offset_mapping"], strict=True)
        }
        return [pieces[word] for word in words]

    def bare(self) -> dict[str, Any] | None:
        """Give the arguments of a `BareTokenizer` that splits as this one does, if one can."""
        if not self._tokenizer.is_fast:
            return None
        ids = {name: getattr(self, name) for name in ("prefix", "suffix", "padding", "_unknown")}
        return {"description": self._tokenizer.backend_tokenizer.to_str(), "special_ids": ids}

    def _ids(self, words: list[str]) -> list[list[int]]:
        return self._encode(words)[1]["input_ids"]

    def _encode(self, words: list[str], **options: bool) -> tuple[list[str], Any]:
        if not words:
            return [], {"input_ids": [], "offset_mapping": []}
        texts = list(map(_as_text, words))
        with _TOKENIZER_LOCK:
            return texts, self._tokenizer(
                texts, add_special_tokens=False, split_special_tokens=True, verbose=False, **options
            )

    def unused(self) -> list[int]:
        """The ids that BERT's vocabularies keep free."""
        vocab = self._tokenizer.get_vocab()
        return sorted(i for piece, i in vocab.items() if piece.startswith("[unused"))


class BareTokenizer(Tokenizer):
    """One that needs only the tokenizers library, and only splits words for the default models."""

    def __init__(self, description: str, special_ids: dict[str, Any]) -> None:
        import tokenizers

        self._arguments = description, special_ids
        vars(self).update(special_ids)
        backend: Any = tokenizers.Tokenizer.from_str(description)
        # A text that spells a special token is split as any other is.
        if hasattr(backend, "compile"):  # version 1, which transformers 5 does not allow
            options = {"encode_special_tokens": True, "padding": None, "truncation": None}
            self._split = partial(backend.compile().encode_batch, **options)
        else:
            backend.no_padding()
            backend.no_truncation()
            backend.encode_special_tokens = True
            self._split = partial(backend.encode_batch_fast)

    def __reduce__(self) -> tuple[Any, ...]:
        return BareTokenizer, self._arguments

    def _ids(self, words: list[str]) -> list[list[int]]:
        encodings = self._split(list(map(_as_text, words)), add_special_tokens=False)
        return [list(encoding.ids) for encoding in encodings]


def _as_text(word: str) -> str:
    """The space marks a word's start for byte-level vocabularies, and others ignore it.

    Lone surrogates, which the tokenizer refuses, become question marks.
    """
    return " " + word[:_MAX_WORD_CHARS].encode(errors="replace").decode()
