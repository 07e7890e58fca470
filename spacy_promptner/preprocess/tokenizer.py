"""Words to word pieces."""

from array import array
from collections.abc import Callable, Sequence
from functools import partial
from threading import Lock
from typing import Any

import numpy

from .lexicon import Lexicon
from .words import Bools, Ints, Words

MAX_WORD_PIECES = 24
_MAX_WORD_CHARS = 96
_GLUE = "\u00b6"  # a sign that no vocabulary joins to what follows it
_TOKENIZER_LOCK = Lock()  # transformers may set options on a Rust tokenizer that is in use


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
        self._start(tokenizer.backend_tokenizer if tokenizer.is_fast else None)

    def _start(self, backend: Any) -> None:
        """backend: The Rust tokenizer, if any. Calling it directly saves most of the time."""
        self._split = None if backend is None else _splitter(backend)
        self._spaced, self._glued = Lexicon[bytes](), Lexicon[bytes]()

    def __reduce__(self) -> tuple[Any, ...]:
        return Tokenizer, (self._tokenizer,)

    def pieces(self, words: Words, glued: Bools | None = None) -> tuple[Ints, Ints]:
        """Give the ids of all the words' pieces in a row, and how many each word has.

        glued (words): True on those that follow no space.
        """
        hashes, rows = words.distinct
        entries = self._spaced.look_up(hashes, words.stores, self._describe)
        if glued is not None and len(glued_rows := rows[glued]):
            wanted = numpy.bincount(glued_rows).nonzero()[0]
            rows = rows.copy()
            rows[glued] = wanted.searchsorted(glued_rows) + len(entries)
            hashes = list(map(hashes.__getitem__, wanted.tolist()))
            entries += self._glued.look_up(
                hashes, words.stores, partial(self._describe, glued=True)
            )
        ids = numpy.frombuffer(b"".join(entries), "int64")
        sizes = numpy.fromiter(map(len, entries), "int64", len(entries)) // ids.itemsize
        counts = sizes[rows]
        shifts = (sizes.cumsum()[rows] - counts.cumsum()).repeat(counts)
        return ids[shifts + numpy.arange(len(shifts))], counts

    def _describe(self, texts: list[str], glued: bool = False) -> list[bytes]:
        return [array("q", own).tobytes() for own in self(texts, range(len(texts) * glued))]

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
        if self._split is None:
            return self._encode(words)[1]["input_ids"]
        texts = list(map(_as_text, words))
        with _TOKENIZER_LOCK:
            return [list(each.ids) for each in self._split(texts, add_special_tokens=False)]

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
        self._start(tokenizers.Tokenizer.from_str(description))

    def __reduce__(self) -> tuple[Any, ...]:
        return BareTokenizer, self._arguments


def _splitter(backend: Any) -> Callable[..., Any]:
    """Have a Rust tokenizer pad and cut nothing, and split a special token's text as any other."""
    if hasattr(backend, "compile"):  # version 1, which transformers 5 does not allow
        options = {"encode_special_tokens": True, "padding": None, "truncation": None}
        return partial(backend.compile().encode_batch, **options)
    backend.no_padding()
    backend.no_truncation()
    backend.encode_special_tokens = True
    return backend.encode_batch_fast


def _as_text(word: str) -> str:
    """The space marks a word's start for byte-level vocabularies, and others ignore it.

    Lone surrogates, which the tokenizer refuses, become question marks.
    """
    return " " + word[:_MAX_WORD_CHARS].encode(errors="replace").decode()
