"""Finding out where a pipeline puts its entities, by running it on some texts.

Many components from other packages declare no output, or a wrong one, and list no labels.
"""

import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import islice
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from .base import SpanPipe
from .outputs import Output

_TEXTS_AT_ONCE, _MOST_TEXTS = 20, 500
_KNOWN_PACKAGES = ("spacy", "spacy_promptner", "spacy_transformers", "spacy_curated_transformers")

_Places = dict[str, set[str]]  # the labels in each span group, and in "ents"


def find_output(
    nlp: Language, name: str, key: str | None, flag: str, texts: Iterable[str] = ()
) -> Output:
    """A group of ours comes first, and then `doc.ents`.

    flag: The option that gives the key.
    texts: To try the pipeline on. It reads a few, and more only while it shows no label.
    """
    probe = _Probe(nlp, name)
    ours = sorted({pipe.key for _, pipe in nlp.pipeline if isinstance(pipe, SpanPipe)})
    if not all(isinstance(pipe, SpanPipe) for _, pipe in nlp.pipeline):
        for batch in minibatch(islice(texts, _MOST_TEXTS), _TEXTS_AT_ONCE):
            probe.run(batch)
            if probe.has_shown(key):
                break
    places = probe.places()
    labelled = [place for place, labels in places.items() if labels]
    choices = [key] if key else ours or labelled
    if "ents" in choices and not key:
        others = [place for place in labelled if places[place] - places["ents"]]
        choices = ["ents", *filter(probe.is_set_by_foreign, others)]
        if others and len(choices) == 1:
            warnings.warn(
                f"{name} is read from doc.ents. To read one of its span groups {others} instead, "
                f"give {flag}.",
                stacklevel=1,
            )
    is_open = probe.is_open()
    if len(choices) == 1 and choices[0] in (places if is_open else labelled):
        return Output(choices[0], sorted(places[choices[0]]), is_open)
    problem, advice = "it is not clear where they put labelled entities", "Name another."
    if labelled:
        advice = f"Name one of {labelled} with {flag}."
    elif probe.n_texts:
        problem = f"they gave no labelled span in the first {probe.n_texts} passages"
        advice = "Check that it suits these texts."
        if is_open and places:
            advice += f" If its entities are that rare, name one of {list(places)} with {flag}."
    raise ValueError(f"{name} has the components {nlp.pipe_names}, and {problem}. {advice}")


def is_foreign(pipe: Any) -> bool:
    """Whether a component is neither spaCy's nor ours."""
    module = getattr(pipe, "__module__", type(pipe).__module__)
    return module.partition(".")[0] not in _KNOWN_PACKAGES


class _Probe:
    """What each component has set, and what was left of that at the pipeline's end."""

    def __init__(self, nlp: Language, name: str) -> None:
        self._nlp, self._name, self.n_texts = nlp, name, 0
        self._set: dict[str, _Places] = {x: defaultdict(set) for x in nlp.pipe_names}
        self._left: _Places = defaultdict(set)

    def run(self, texts: list[str]) -> None:
        docs = list(map(self._nlp.tokenizer, texts))
        contents = list(map(_contents, docs))
        for name, places in self._set.items():
            docs = self._apply(name, docs)
            before, contents = contents, list(map(_contents, docs))
            for old, new in zip(before, contents, strict=True):
                for place in (place for place in new if new[place] != old.get(place)):
                    places[place] |= _labels(new[place].difference(old.get(place, ())))
        for own in contents:
            for place, spans in own.items():
                self._left[place] |= _labels(spans)
        self.n_texts += len(texts)

    def _apply(self, name: str, docs: list[Doc]) -> list[Doc]:
        others = [other for other in self._nlp.pipe_names if other != name]
        try:
            return list(self._nlp.pipe(docs, disable=others))
        except MemoryError:
            raise
        except Exception as error:  # each component has errors of its own
            raise ValueError(
                f"{self._name} fails on the first texts, in its component '{name}': {error}\n"
                "Correct the pipeline, and save it again."
            ) from error

    def has_shown(self, key: str | None) -> bool:
        """Whether it has given a label, or has set a place whose labels are all listed."""
        known = self._left if self.is_open() else self.places()
        return any(known[place] for place in self._left if key in (place, None) and place in known)

    def places(self) -> _Places:
        """A component's listed labels count wherever it writes, unless a later one removes them."""
        places: _Places = defaultdict(set)
        for name, pipe in self._nlp.pipeline:
            own = list(self._set[name])
            if not (own and is_foreign(pipe)):
                own += _declared_places(self._nlp, name)
            for place in own:
                places[place] |= _listed_labels(pipe)
        for place in places:
            given = {label for own in self._set.values() for label in own.get(place, ())}
            left = self._left.get(place, set())
            places[place] = set() if given and not left else (places[place] - given) | left
        return dict(places)

    def is_set_by_foreign(self, place: str) -> bool:
        return any(place in self._set[x] and is_foreign(pipe) for x, pipe in self._nlp.pipeline)

    def is_open(self) -> bool:
        """Whether a foreign component lists no labels, or has given one that it does not list."""
        listed = {x: _listed_labels(pipe) for x, pipe in self._nlp.pipeline if is_foreign(pipe)}
        return any(
            not own or set().union(*self._set[x].values()) - own for x, own in listed.items()
        )


def _contents(doc: Doc) -> dict[str, set[tuple[int, int, str]]]:
    groups: dict[str, Any] = dict(doc.spans)
    if doc.has_annotation("ENT_IOB"):
        groups["ents"] = doc.ents
    return {key: {(x.start_char, x.end_char, x.label_) for x in own} for key, own in groups.items()}


def _labels(spans: Iterable[tuple[int, int, str]]) -> set[str]:
    return {label for _, _, label in spans if label}


def _listed_labels(pipe: Any) -> set[str]:
    labels = getattr(pipe, "labels", ())
    is_list = isinstance(labels, Collection) and not isinstance(labels, str)
    return {label for label in labels if isinstance(label, str)} if is_list else set()


def _declared_places(nlp: Language, name: str) -> list[str]:
    config, assigns = nlp.get_pipe_config(name), nlp.get_pipe_meta(name).assigns
    has_ents = "doc.ents" in assigns or config.get("annotate_ents") or config.get("set_ents")
    return [place for place in (config.get("spans_key"), has_ents and "ents") if place]
