"""How far a difference in F1 could be due to the choice of sentences."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy
from numpy.typing import NDArray

_RESAMPLES, _AT_ONCE = 2000, 50


class Outcome(NamedTuple):
    """A span that is in the gold or that either model found."""

    sentence: int
    label: str
    is_gold: bool
    by_first: bool
    by_second: bool


def paired_bootstrap(
    outcomes: Iterable[Outcome], n_sentences: int
) -> dict[str | None, dict[str, float]]:
    """Give both F1s and a 95% interval for the first less the second, by label and under None.

    Each resample draws sentences with replacement, the same ones for both models.
    """
    tallies: dict[str | None, Counter[tuple[int, int]]] = defaultdict(Counter, {None: Counter()})
    for sentence, label, gold, first, second in outcomes:
        terms = 2 * (gold and first), gold + first, 2 * (gold and second), gold + second
        for name in (None, label):
            tallies[name].update({(sentence, i): term for i, term in enumerate(terms)})
    tables = {name: _as_table(tally) for name, tally in tallies.items()}
    rng, differences = numpy.random.default_rng(0), defaultdict(list)
    for _ in range(_RESAMPLES // _AT_ONCE):
        draws = rng.integers(n_sentences, size=(_AT_ONCE, n_sentences))
        weights = numpy.array([numpy.bincount(row, minlength=n_sentences) for row in draws], float)
        for name, (sentences, table) in tables.items():
            differences[name].append(numpy.subtract(*_f1s(weights[:, sentences] @ table)))
    results = {}
    for name, (_, table) in tables.items():
        ours, other = map(float, _f1s(table.sum(0)))
        low, high = numpy.percentile(numpy.concatenate(differences[name]), [2.5, 97.5]).tolist()
        results[name] = {"f": ours, "other_f": other, "difference": ours - other}
        results[name] |= {"low": low, "high": high}
    return results


def _as_table(tally: Counter[tuple[int, int]]) -> tuple[list[int], NDArray]:
    """Give the sentences that count, with the numerator and denominator of each F1."""
    sentences = sorted({sentence for sentence, _ in tally})
    rows = [[tally[sentence, i] for i in range(4)] for sentence in sentences]
    return sentences, numpy.array(rows, float).reshape(-1, 4)


def _f1s(sums: NDArray) -> tuple[NDArray, NDArray]:
    scores = sums[..., ::2] / numpy.maximum(sums[..., 1::2], 1)
    return scores[..., 0], scores[..., 1]
