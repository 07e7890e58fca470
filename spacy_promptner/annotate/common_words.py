"""A job's common words, kept out of its memory zones.

In a zone, spaCy's tokenizer caches nothing, and makes each word's lexeme anew. That is little
beside a model on a CPU, and most of the time beside one on a GPU.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

from spacy.language import Language
from spacy.tokenizer import Tokenizer

from ..util.gpus import is_gpu_chosen

_MOST = 30_000
_LONGEST = 30  # characters


class CommonWords:
    def __init__(self, nlp: Language) -> None:
        self._nlp, self._kept = nlp, set[str]()

    def keep(self, texts: Iterable[str]) -> None:
        """Cache the words that recur in some texts, while there is room. Call it outside a zone."""
        tokenizer: Any = self._nlp.tokenizer
        room = _MOST - len(self._kept)
        if not (room and type(tokenizer) is Tokenizer and is_gpu_chosen()):
            return
        counts = Counter(chain.from_iterable(map(str.split, texts))).most_common()
        new = (x for x, n in counts if n > 1 and len(x) <= _LONGEST and x not in self._kept)
        for word in islice(new, room):
            tokenizer.max_cache_size += 1
            tokenizer(word)  # on its own, since nothing is cached after a text's first special case
            self._kept.add(word)
