"""How far a recall or a precision may fall on other text, given the size of the dev data.

Mentions are not independent trials. A model does well or badly on a whole document, and on
every mention of a name. So the entities count for fewer, by the design effect of such clusters.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from math import ceil, sqrt
from typing import NamedTuple

import numpy
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit
from spacy.training import Example

from ..core.entities import Entity
from .coverage import number_documents

_STRETCHES = 10
_SHORT_DOCUMENT = 500  # letters; texts that are shorter on average may be parts of documents
_FEWEST_CLUSTERS = 5  # fewer say next to nothing of how clusters differ


class Clusters:
    """The ways in which the mentions of some texts belong together.

    Stretches of the whole stand in for documents that are few, or that came as unmarked sentences.
    """

    def __init__(self, examples: Sequence[Example]) -> None:
        self._letters = ["".join(example.predicted.text.split()) for example in examples]
        self._starts = numpy.cumsum([0, *map(len, self._letters)]).tolist()
        self._documents = number_documents(example.reference for example in examples)
        n_documents = len(set(self._documents))
        are_known = _FEWEST_CLUSTERS <= n_documents <= self._starts[-1] / _SHORT_DOCUMENT
        self._n_stretches = 1 if are_known else _STRETCHES

    def of(self, mentions: Sequence[tuple[int, Entity]]) -> NDArray[numpy.int64]:
        """mentions: Each with the index of its text, and in `letter_offsets`.

        RETURNS (3, mentions): The number of each one's document, stretch and name.
        """
        documents = [self._documents[i] for i, _ in mentions]
        places = numpy.array([self._starts[i] + x.start for i, x in mentions], "int64")
        names = _numbered(self._letters[i][x.start : x.end].casefold() for i, x in mentions)
        stretches = places * self._n_stretches // max(self._starts[-1], 1)
        return numpy.array([documents, stretches, names], "int64")


class Rate(NamedTuple):
    """A share of hits. slack: The margin's square, over the variance of one trial."""

    share: float
    slack: float

    @property
    def assured(self) -> float:
        """The lower end of Wilson's interval."""
        share, slack = self
        spread = sqrt(slack * share * (1 - share) + slack**2 / 4)
        return max((share + slack / 2 - spread) / (1 + slack), 0.0)

    def growth(self, least: float) -> float | None:
        """How many times as much data would assure this, if the share stayed as it is."""
        gap = self.share - least
        return self.slack * least * (1 - least) / gap**2 if gap > 0 else None


def measure(hits: NDArray[numpy.bool_], clusters: NDArray[numpy.int64], risk: float) -> Rate:
    """risk: The chance that as much text again, of the same kind, falls below what is assured."""
    if not (n := len(hits)):
        return Rate(0.0, 0.0)
    share = float(hits.mean())
    factor = _quantile(risk) ** 2
    for numbers in clusters if 0 < share < 1 else ():
        if (n_clusters := int(numpy.count_nonzero(numpy.bincount(numbers)))) >= _FEWEST_CLUSTERS:
            spread = numpy.square(numpy.bincount(numbers, hits - share)).sum()
            effect = spread * n_clusters / (n_clusters - 1) / (n * share * (1 - share))
            factor = max(factor, float(effect) * _quantile(risk, n_clusters - 1) ** 2)
    return Rate(share, 2 * factor / n)  # the other text varies as much as this does


def fewest_trials(least: float, risk: float) -> int:
    """Count the hits, without a miss, that assure this."""
    return ceil(2 * _quantile(risk) ** 2 * least / (1 - least))


@cache
def _quantile(risk: float, freedom: int | None = None) -> float:
    return float(ndtri(risk) if freedom is None else stdtrit(freedom, risk))


def _numbered(keys: Iterable[str]) -> list[int]:
    numbers: dict[str, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in keys]
