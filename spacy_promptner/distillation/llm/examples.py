"""A few sentences of the user's gold, as examples for the prompt."""

from collections import Counter
from collections.abc import Iterator, Sequence

from spacy.tokens import Doc

from ...core.entities import holding
from ...core.label_mask import annotated_labels
from ...data.gold.splitting import cut_doc
from ...data.options import UNSETTLED
from ...pipeline.scorer import entities_of
from ...preprocess.fingerprints import sentences_of
from ...preprocess.spacing import raw_text
from ..passages import count_words, draw, on_letters
from ..renaming import Renaming
from .descriptions import Descriptions, Shown

_MOST, _MOST_WORDS = 6, 40
_CANDIDATES = 2_000


def with_gold(
    descriptions: Descriptions, docs: Sequence[Doc], key: str, renaming: Renaming | None
) -> Descriptions:
    """Add short sentences that show each label, and nesting. The gold's labels are after --map."""
    renaming = renaming or Renaming(UNSETTLED)
    new_names = Counter(map(renaming.name, descriptions.labels))
    own = {new: x for x in descriptions.labels if (new := renaming.name(x)) and new_names[new] == 1}
    sentences = sorted(_sentences(docs, key, own), key=lambda x: draw(x.text, "example"))
    candidates = {i: _shows(x) for i, x in enumerate(sentences[:_CANDIDATES])}
    chosen: list[Shown] = []
    shown: Counter[str] = Counter()
    while candidates and len(chosen) < _MOST:
        best = max(candidates, key=lambda i: sum(4.0 ** -shown[x] for x in sorted(candidates[i])))
        shown.update(candidates.pop(best))
        chosen.append(sentences[best])
    covered = {x.label_ for doc in docs for x in doc.spans.get(key, ())}
    covered = covered.intersection(*filter(None, map(annotated_labels, docs)))
    guidelines = descriptions.guidelines
    lacking = [x for x in descriptions.labels if renaming.name(x) not in covered & own.keys()]
    if chosen and lacking:
        guidelines += f"\nThe examples may leave out {', '.join(lacking)}. Mark those all the same."
    return Descriptions(descriptions.labels, guidelines.strip(), descriptions.examples + chosen)


def _sentences(docs: Sequence[Doc], key: str, names: dict[str, str]) -> Iterator[Shown]:
    seen = set()
    for doc in (doc for doc in docs if doc.spans.get(key)):
        for part in cut_doc(doc, [*(x.start for x in sentences_of(doc)), len(doc)]):
            text = " ".join(raw_text(part).split())
            gold = sorted(x for x in entities_of(part, key) if x.label in names and x.size)
            is_plain = count_words(text) <= _MOST_WORDS and not any(x.gaps for x in gold)
            if gold and is_plain and text not in seen:
                seen.add(text)
                entities = on_letters(text, gold)
                yield Shown(text, [x._replace(label=names[x.label]) for x in entities])


def _shows(example: Shown) -> set[str]:
    """Give its labels, and an empty one for nesting."""
    return {x.label for x in example.entities} | {"" for _ in holding(example.entities)}
