"""The sentences of an article that have links, as Prodigy's records."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from spacy.language import Language

from ...core.entities import UNTYPED
from ...preprocess.words import get_words, read_words
from ..log import Log, quote
from .dump import Article
from .prose import GAP, Paragraph, paragraphs

_MARKUP = re.compile(rf"{GAP}|\[\[|\]\]|\{{\{{|\}}\}}|</")


def linked_sentences(article: Article, nlp: Language, log: Log) -> list[dict[str, Any]]:
    with nlp.memory_zone():  # or the vocabulary would grow with the dump
        return [
            record
            for paragraph in paragraphs(article)
            for record in _records(paragraph, nlp, article.title, log)
        ]


def _records(paragraph: Paragraph, nlp: Language, title: str, log: Log) -> Iterator[dict[str, Any]]:
    text, links = paragraph
    words = get_words(doc := nlp.tokenizer(text))
    edges = {offset for word in words for offset in (word.idx, word.idx + len(word))}
    inside = {offset for start, end in links for offset in range(start + 1, end)}
    starts = [words[i].idx for i in read_words(doc).starts if words[i].idx not in inside]
    by_sentence = defaultdict(list)
    for link in links:
        by_sentence[bisect_right(starts, link[0]) - 1].append(link)
    for i, (start, end) in enumerate(zip(starts, [*starts[1:], len(text)], strict=False)):
        sentence, found = text[start:end].rstrip(), by_sentence[i]
        if not found:
            log.lost["sentences without a link"].add(quote(title))
        elif _MARKUP.search(sentence):
            log.lost["sentences with a template, a formula or broken markup"].add(quote(title))
        elif not all(edges.issuperset(link) for link in found):
            log.lost["sentences with a link that cuts a token"].add(quote(title))
        else:
            spans = [{"start": a - start, "end": b - start, "label": UNTYPED} for a, b in found]
            yield {"text": sentence, "spans": spans, "meta": {"title": title}}
