"""Raw text as passages of a few sentences, and an even sample of them where there are too many."""

import hashlib
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

import spacy
from spacy.language import Language

from ..annotate.inputs import Chunk, Inputs
from ..annotate.records import RejectedError, check_text, parse, text_field
from ..annotate.settings import Settings
from ..core.entities import Entity
from ..core.scripts import UNSPACED
from ..data.gold.splitting import split_doc
from ..data.log import Tally
from ..preprocess.fingerprints import sentences_of
from ..preprocess.infixes import EVERY_CHARACTER, add_infixes, takes_infixes
from ..preprocess.words import after_wraps

_PASSAGE_TOKENS = 100
_SHORT_TEXT = 5_000  # characters; a longer text is sampled by its passages, and not whole


class Passage(NamedTuple):
    """sentences: The keys by which dev data is recognised in it."""

    text: str
    n_words: int
    sentences: list[str]


class Survey(NamedTuple):
    """What one quick reading of the inputs finds."""

    n_words: int
    digest: str
    rejected: Tally


def survey(inputs: Inputs) -> Survey:
    n_words, digest, rejected = 0, hashlib.sha256(), Tally()
    for chunk in inputs.chunks():
        digest.update(chunk.digest.encode())
        n_words += sum(map(count_words, texts_of(chunk, inputs.settings, rejected)))
    return Survey(n_words, digest.hexdigest(), rejected)


def texts_of(
    chunk: Chunk, settings: Settings, rejected: Tally, *, adds_spans: bool = False
) -> Iterator[str]:
    """adds_spans: Whether a record is of no use if the field for its spans is taken."""
    for entry in chunk.entries:
        try:
            fields = parse(entry.line, settings)
            if not adds_spans:
                fields.pop(settings.spans_field, None)
            yield check_text(fields[text_field(fields, settings)], settings)
        except RejectedError as error:
            rejected.add(f"{entry.place}: {error}")


def count_words(text: str) -> int:
    """In a script without spaces, a character is a word."""
    return len(text.split()) + len(UNSPACED.findall(text))


def to_letters(text: str, first: int = 0) -> list[int]:
    """Count the characters other than whitespace that precede each character, and the end."""
    return list(accumulate((not character.isspace() for character in text), initial=first))


def on_letters(text: str, entities: Iterable[Entity]) -> list[Entity]:
    """Count in characters, given entities that count as `to_letters` does."""
    at = [i for i, character in enumerate(text) if not character.isspace()]
    return [entity.moved(at.__getitem__, lambda end: at[end - 1] + 1) for entity in entities]


def draw(text: str, salt: str) -> float:
    """Give a text a number from 0 to 1 that depends on no other text."""
    return int.from_bytes(hashlib.sha256(f"{salt}/{text}".encode()).digest()[:6]) / 2**48


def plain_tokenizer(lang: str) -> Language:
    """Make a pipeline that tokenises any script, and depends on neither teacher nor student."""
    nlp = spacy.blank(lang)
    if takes_infixes(nlp.tokenizer):
        add_infixes(nlp.tokenizer, [EVERY_CHARACTER])
    return nlp


def cut_passages(nlp: Language, text: str, share: float) -> Iterator[Passage]:
    """Yield a share of a text's passages. Wrapped lines are joined, for any teacher to read."""
    is_short = len(text) <= _SHORT_TEXT
    if is_short and draw(text, "sample") >= share:
        return
    for part in split_doc(nlp.tokenizer(text), _PASSAGE_TOKENS):
        whole = part.text
        if not whole.strip() or (not is_short and draw(whole, "sample") >= share):
            continue
        offsets = [word.idx for word in after_wraps(part)]
        joined = ""
        for start, end in zip([0, *offsets], [*offsets, len(whole)], strict=True):
            is_glued = UNSPACED.match(joined[-1:]) and UNSPACED.match(whole[start:end])
            joined += " " * (bool(joined) and not is_glued) + whole[start:end].strip()
        keys = [sentence.key.hex() for sentence in sentences_of(part) if sentence.n_words > 3]
        yield Passage(
            joined, count_words(joined), keys or [x.key.hex() for x in sentences_of(part)]
        )
