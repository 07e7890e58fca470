"""A model beside another pipeline: the difference in F1, and which errors came and went."""

from bisect import bisect_right
from collections.abc import Container, Iterator, Mapping, Sequence, Set
from typing import Any, NamedTuple, Self

from spacy.language import Language
from spacy.tokens import Doc

from ..core.decoding import Scored
from ..core.entities import Entity
from ..pipeline.outputs import Output
from ..pipeline.probing import find_output
from ..pipeline.scorer import judged
from ..pipeline.serialization.folders import load_pipeline
from ..preprocess.letters import letters_before
from ..preprocess.spacing import raw_text
from .bootstrap import Outcome, paired_bootstrap
from .errors import Error, find_errors
from .passages import find_cuts, find_passages
from .sweep import Sweep


class Rival(NamedTuple):
    """The other pipeline. renames: Those of --map, which its labels get too."""

    name: str
    nlp: Language
    output: Output
    renames: Mapping[str, str]

    @classmethod
    def load(cls, name: str, key: str | None, renames: Mapping[str, str]) -> Self:
        nlp = load_pipeline(name)
        return cls(name, nlp, find_output(nlp, f"'{name}'", key, "--against-key"), renames)

    @property
    def labels(self) -> set[str]:
        return {self.renames.get(label, label) for label in self.output.labels}

    def find(self, docs: Sequence[Doc], labels: Container[str]) -> Iterator[set[Entity]]:
        texts = list(map(raw_text, docs))
        self.nlp.max_length = max(self.nlp.max_length, *map(len, texts)) + 1
        for doc in self.nlp.pipe(texts):
            at = letters_before(doc).item
            found = (
                x.moved(at) for x in self.output.entities(doc) if x.label in self.output.labels
            )
            named = (x._replace(label=self.renames.get(x.label, x.label)) for x in found)
            yield {x for x in named if x.label in labels and x.start < x.end}


def compare(sweep: Sweep, rival: Rival) -> dict[str, Any]:
    """Leave out the rival's labels that neither the gold nor the model has."""
    docs = [example.reference for example in sweep.examples]
    labels = {*sweep.pipe.labels, *(entity.label for gold in sweep.gold for entity in gold)}
    if labels.isdisjoint(rival.labels):
        raise ValueError(
            f"'{rival.name}' has the labels {sorted(rival.labels)}, and none is among "
            f"{sorted(labels)}. Rename them with --map OLD=NEW."
        )
    ours = sweep.predictions(sweep.pipe.cfg["threshold"])
    outcomes, n_sentences = [], 0
    changes: dict[str, list[dict[str, Any]]] = {"fixed": [], "broken": []}
    texts = zip(docs, sweep.gold, ours, rival.find(docs, labels), strict=True)
    for doc, gold, own, found in texts:
        other = dict.fromkeys(judged(found, gold, doc), 1.0)
        every = gold | own.keys() | other.keys()
        cuts = find_cuts(doc, list(every))
        for x in every:
            sentence = n_sentences + bisect_right(cuts, x.start) - 1
            outcomes.append(Outcome(sentence, x.label, x in gold, x in own, x in other))
        n_sentences += len(cuts) - 1
        changes["broken"] += find_passages(doc, gold, own, _own_errors(gold, own, other))
        fixed = [error._replace(score=None) for error in _own_errors(gold, other, own)]
        changes["fixed"] += find_passages(doc, gold, dict.fromkeys(other), fixed)
    rows = paired_bootstrap(outcomes, max(n_sentences, 1))
    return {
        "model": rival.name,
        "sentences": n_sentences,
        "ignored_labels": sorted(rival.labels - labels),
        "scores": rows.pop(None),
        "by_label": dict(sorted(rows.items())),
        "changes": {name: sum(len(x["errors"]) for x in own) for name, own in changes.items()},
        **changes,
    }


def verdict(against: dict[str, Any]) -> str:
    row = against["scores"]
    if row["low"] <= 0 <= row["high"] or against["sentences"] < 20:
        return "This data is too little, or the models too alike, to tell them apart."
    return f"The model is {'better' if row['low'] > 0 else 'worse'}, by more than chance explains."


def _own_errors(gold: Set[Entity], found: Scored, by_other: Scored) -> list[Error]:
    """List one model's errors on the spans that the other has right."""
    wrong = by_other.keys() ^ gold
    return [x for x in find_errors(gold, found) if (x.gold or x.predicted) not in wrong]
