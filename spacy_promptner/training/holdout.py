"""Which texts are held out, and keeping what a model has trained on out of its dev data."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from spacy.tokens import Doc

from ..data.documents import document_names
from ..data.gold.splitting import cut_doc
from ..preprocess.fingerprints import Sentence, sentences_of

_FEWEST_WORDS = 5  # within a text, a shorter sentence without entities recurs by nature


class _Document(NamedTuple):
    """Docs that stay together. The `draw`, from 0 to 1, depends on their text and the seed."""

    draw: float
    members: list[int]
    sentences: list[Sentence]

    @property
    def has_spans(self) -> bool:
        return any(sentence.has_spans for sentence in self.sentences)


def hold_out(
    docs: Sequence[Doc], share: float, seed: int, seen: Container[bytes] = frozenset()
) -> set[int]:
    """Pick the Docs of the dev side. RETURNS: Their indices; none if there is nothing to pick.

    A document's side depends on no other, unless it is moved so that both sides have entities.
    seen: The sentences that a source model trained on. Documents of those go to training.
    """
    documents = _documents(docs, seed, by_document=True)

    def is_unseen(document: _Document) -> bool:
        n_seen = sum(x.n_words for x in document.sentences if x.key in seen)
        return 2 * n_seen <= sum(x.n_words for x in document.sentences)

    dev = [x for x in documents if x.draw < share and is_unseen(x)]
    train = [x for x in documents if x.draw >= share or not is_unseen(x)]
    annotated = [x for x in dev if x.has_spans]
    if annotated and not any(x.has_spans for x in train):
        dev.remove(annotated[-1])
        train.append(annotated[-1])
    uses = Counter(key for x in train for key in {sentence.key for sentence in x.sentences})

    def has_new_spans(document: _Document, n_own: int) -> bool:
        fresh = (x for x in document.sentences if uses[x.key] == n_own and x.key not in seen)
        return any(sentence.has_spans for sentence in fresh)

    if not any(has_new_spans(x, 0) for x in dev):
        spare = sum(x.has_spans for x in train) > 1
        moved = next((x for x in train if spare and is_unseen(x) and has_new_spans(x, 1)), None)
        dev = [*dev, moved] if moved else []
    return {i for document in dev for i in document.members}


def shuffled_documents(docs: Sequence[Doc], seed: int, by_document: bool = True) -> list[list[int]]:
    """Give the indices of each document's Docs, or of each text's copies."""
    return [document.members for document in _documents(docs, seed, by_document)]


def _documents(docs: Sequence[Doc], seed: int, by_document: bool) -> list[_Document]:
    """List them in the order of their draws, with copies joined."""
    named: dict[object, list[int]] = defaultdict(list)
    for i, name in enumerate(document_names(docs)):
        named[name if by_document and name is not None else i].append(i)
    sentences = list(map(sentences_of, docs))
    documents = []
    for members in named.values():
        own = [sentence for i in members for sentence in sentences[i]]
        text = b"".join([f"{seed}/".encode(), *sorted({sentence.key for sentence in own})])
        draw = int.from_bytes(hashlib.sha256(text).digest()[:6]) / 2**48
        documents.append(_Document(draw, members, own))
    documents.sort(key=lambda document: document.draw)
    copies = [list(group) for _, group in groupby(documents, key=lambda document: document.draw)]
    return [
        _Document(same[0].draw, [i for x in same for i in x.members], same[0].sentences)
        for same in copies
    ]


def unseen_parts(doc: Doc, seen: Container[bytes]) -> tuple[list[Doc], int]:
    """Take out the sentences that were seen, and give the rest and how many they were."""
    sentences = sentences_of(doc)
    is_seen = [sentence.key in seen for sentence in sentences]
    if sentences and all(is_seen):
        return [], len(sentences)
    is_out = [
        known and (x.has_spans or x.n_words >= _FEWEST_WORDS)
        for x, known in zip(sentences, is_seen, strict=True)
    ]
    if not any(is_out):
        return [doc], 0
    firsts = [0, *(i for i, (a, b) in enumerate(pairwise(is_out), 1) if a != b)]
    parts = cut_doc(doc, [*(sentences[i].start for i in firsts), len(doc)])
    return [part for part, i in zip(parts, firsts, strict=True) if not is_out[i]], sum(is_out)
