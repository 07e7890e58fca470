"""Gold spans on the predicted Doc's words, and a survey of what training can learn."""

import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from spacy.tokens import Span
from spacy.training import Example

from ..core.decoding import Overlap, count_conflicts, outermost
from ..core.entities import UNTYPED, Entity
from ..core.label_mask import annotated_labels
from .words import by_letters, get_words, letter_offsets


class Targets(NamedTuple):
    """The distinct entities that fit the words, and the spans that cut a word or have none."""

    entities: list[Entity]
    misaligned: list[Span]


def align_gold(example: Example, spans_key: str) -> Targets | None:
    """RETURNS: None if the reference lacks the key, which means that it is not annotated."""
    reference = example.reference
    if spans_key not in reference.spans:
        return None
    offsets = letter_offsets(get_words(example.predicted))
    if offsets[-1] != letter_offsets(reference)[-1]:
        raise ValueError(
            f"An example's two Docs differ in more than whitespace: {reference.text[:80]!r} and "
            f"{example.predicted.text[:80]!r}. Build both from the same text."
        )
    word_at = {offset: i for i, offset in enumerate(offsets)}
    spans = list(reference.spans[spans_key])
    entities, misaligned = [], []
    for span, (start, end, label) in zip(spans, by_letters(reference, spans), strict=True):
        if not label:
            raise ValueError(
                f"The gold span {_quote(span)} in doc.spans['{spans_key}'] has no label. "
                f"Give every span one. For a warm-up, call them all '{UNTYPED}'."
            )
        if start < end and start in word_at and end in word_at:
            entities.append(Entity(word_at[start], word_at[end], label))
        else:
            misaligned.append(span)
    return Targets(list(dict.fromkeys(entities)), misaligned)


@dataclass
class Survey:
    """What a corpus holds under one key. `conflicts` counts what each mode cannot return.

    coverage: The Docs with each set of annotated labels; None stands for all labels.
    undeclared: The labels of spans in Docs that are not annotated for them.
    """

    spans_key: str
    n_docs: int = 0
    n_unannotated: int = 0
    n_with_ents: int = 0
    n_misaligned: int = 0
    n_inner: int = 0
    longest_entity: int = 0
    keys: set[str] = field(default_factory=set)
    labels: Counter[str] = field(default_factory=Counter)
    conflicts: Counter[str] = field(default_factory=Counter)
    coverage: Counter[frozenset[str] | None] = field(default_factory=Counter)
    undeclared: set[str] = field(default_factory=set)
    misaligned_samples: list[str] = field(default_factory=list)

    def add(self, example: Example) -> None:
        self.n_docs += 1
        self.n_with_ents += bool(example.reference.ents)
        self.keys.update(key for key, group in example.reference.spans.items() if len(group))
        targets = align_gold(example, self.spans_key)
        if targets is None:
            self.n_unannotated += 1
            return
        covered = annotated_labels(example.reference)
        self.coverage[covered] += 1
        if covered is not None:
            self.undeclared |= {entity.label for entity in targets.entities} - covered
        self.n_misaligned += len(targets.misaligned)
        room = 3 - len(self.misaligned_samples)
        self.misaligned_samples += [_quote(span) for span in targets.misaligned[:room]]
        for start, end, label in targets.entities:
            self.labels[label] += 1
            self.longest_entity = max(self.longest_entity, end - start)
        self.n_inner += len(targets.entities) - len(outermost(targets.entities))
        self.conflicts["flat"] += count_conflicts(targets.entities, "flat")
        self.conflicts["nested"] += count_conflicts(targets.entities, "nested")

    @property
    def declared(self) -> set[str]:
        """The labels that some Doc says it is annotated for."""
        return {label for labels in self.coverage for label in labels or ()}

    def hidden_share(self, label: str) -> float:
        """The share of the Docs with gold that are not annotated for the label."""
        hiding = (n for own, n in self.coverage.items() if own is not None and label not in own)
        return sum(hiding) / max(self.coverage.total(), 1)

    def best_overlap(self) -> Overlap:
        # A conflict involves two entities, and `free` pays once over 1% are involved.
        if 2 * self.conflicts["nested"] > 0.01 * self.labels.total():
            return "free"
        return "nested" if self.conflicts["flat"] else "flat"

    def require_gold(self, name: str, role: str) -> None:
        """Stop if there is nothing to learn from or score on, and say where the gold may be."""
        if self.labels:
            return
        key = self.spans_key
        problem = (
            f"'{name}' needs gold in doc.spans['{key}'], and none of the {self.n_docs} {role} "
            "docs has any."
        )
        if self.n_misaligned:
            raise ValueError(f"'{name}' can use no span of the {role} docs. {self._misaligned()}")
        if self.keys:
            raise ValueError(
                f"{problem} They have spans under {sorted(self.keys)}. Set spans_key in "
                f"[components.{name}], or --spans-key, to one of these."
            )
        if self.n_with_ents:
            raise ValueError(
                f"{problem} {self.n_with_ents} of them have entities in doc.ents. Copy those "
                f"over before you save the docs: doc.spans['{key}'] = list(doc.ents)"
            )
        raise ValueError(
            f"{problem} Pass annotated docs. To initialise without data, list the labels in "
            f"[initialize.components.{name}] or call add_label."
        )

    def warn(self, name: str, overlap: Overlap) -> None:
        """Report every gold span that training will not teach."""
        key = self.spans_key
        problems = []
        if self.n_misaligned:
            problems.append(self._misaligned())
        if self.n_unannotated:
            problems.append(
                f"{self.n_unannotated} of {self.n_docs} docs have no doc.spans['{key}'] and are "
                f"skipped as unannotated. If they hold no entity, set doc.spans['{key}'] = []."
            )
        if self.conflicts[overlap]:
            problems.append(
                f"{self.conflicts[overlap]} of {self.labels.total()} gold spans conflict with "
                f'another under overlap = "{overlap}", so they cannot all be returned. '
                f'overlap = "{"free" if self.conflicts["nested"] else "nested"}" allows them.'
            )
        for problem in problems:
            warnings.warn(f"'{name}': {problem}", stacklevel=2)

    def warn_of_nesting(self, name: str) -> None:
        """Report the gold that a model with flat tags will not learn."""
        if self.n_inner:
            warnings.warn(
                f"'{name}' finds flat spans only, and cannot learn {self.n_inner} of "
                f"{self.labels.total()} gold spans, which overlap a span at least as long. "
                "The default preset finds nested entities: --component splitner --preset default.",
                stacklevel=2,
            )

    def _misaligned(self) -> str:
        total = self.n_misaligned + self.labels.total()
        return (
            f"{self.n_misaligned} of {total} gold spans do not align with the pipeline's tokens "
            f"and are not learned, such as {'; '.join(self.misaligned_samples)}. Make the "
            "tokenizer split there, or set gold_preproc = true in [corpora.train] and "
            "[corpora.dev] to keep the corpus's own tokens."
        )


def survey(examples: Iterable[Example], spans_key: str) -> Survey:
    result = Survey(spans_key)
    for example in examples:
        result.add(example)
    return result


def _quote(span: Span) -> str:
    context = span.doc[max(span.start - 3, 0) : span.end + 3]
    return f"{span.text[:60]!r} in {context.text[:120]!r}"
