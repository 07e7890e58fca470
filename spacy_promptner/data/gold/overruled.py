"""The labels that merging takes from texts, which may show passes that were not recognised."""

from collections import Counter, defaultdict

from ...core.entities import Entity
from ..log import quote
from ..source import Sourced
from .passes import Copy

_MANY, _MANY_SHARE = 5, 0.25  # of the texts that several people marked


class Overruled:
    """For each label, an answer from each text that has lost it."""

    def __init__(self) -> None:
        self._n_shared = 0
        self._losers: dict[str, list[Copy]] = defaultdict(list)

    def add(self, answers: list[Copy], gold: set[Entity]) -> None:
        """Count what a text has lost, unless to a review, a vote or another label for the span."""
        if len(names := {copy.name for copy in answers if copy.name}) < 2:
            return
        self._n_shared += 1
        if any(copy.answer.is_truth for copy in answers):
            return
        labels, places = {span.label for span in gold}, {span.parts for span in gold}
        # Those who share no label with the majority may not have voted on the same question.
        losers = (x for x in answers if x.name and (len(names) == 2 or labels.isdisjoint(x.labels)))
        lost = {x.label: copy for copy in losers for x in copy.spans if x.parts not in places}
        for label in lost.keys() - labels:
            self._losers[label].append(lost[label])

    def check(self, merged: list[Sourced]) -> None:
        """Stop if most of a common label is lost to people who may not have been asked for it."""
        n_kept = Counter(label for _, x in merged for label in {span[2] for span in x.entities})
        least = max(_MANY, _MANY_SHARE * self._n_shared)
        for label, copies in sorted(self._losers.items()):
            if len(copies) >= least and len(copies) > n_kept[label]:
                raise copies[0].source.error(
                    copies[0].record.place,
                    f"{quote(label)} would be lost in {len(copies):,} of the "
                    f"{len(copies) + n_kept[label]:,} texts that have it, since another person's "
                    f"answer lacks it. {quote(copies[0].name)} marked it here. If these are passes "
                    "for different labels, leave each label to one pass, or join each text's "
                    "answers in one record. Otherwise add --annotator NAME to take one person's.",
                )
