"""F1 on dev data, against the amount of training data."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from spacy.tokens import Doc
from spacy.util import load_meta

from ..training.holdout import shuffled_documents
from .experiments import Experiments

_FEWEST = 5  # texts with entities, in the smallest share


def growing_shares(docs: Sequence[Doc], key: str, n_points: int, seed: int) -> list[list[Doc]]:
    """Each share holds the one before it, and has twice as many texts."""
    order = [i for group in shuffled_documents(docs, seed) for i in group]
    filled = [place for place, i in enumerate(order) if docs[i].spans[key]]
    if len(filled) < _FEWEST * 2 ** (n_points - 1):
        raise ValueError(
            f"TRAIN has {len(filled):,} texts with entities, and {n_points} points need at least "
            f"{_FEWEST * 2 ** (n_points - 1):,}. Annotate more, or give fewer --points."
        )
    ends = [filled[len(filled) >> halvings] for halvings in range(n_points - 1, 0, -1)]
    return [[docs[i] for i in sorted(order[:end])] for end in [*ends, len(order)]]


def measure_curve(
    shares: list[list[Doc]],
    dev: Sequence[Doc],
    key: str,
    experiments: Experiments,
    say: Callable[[str], None],
) -> list[dict[str, Any]]:
    points = []
    for number, docs in enumerate(shares, 1):
        say(f"Model {number} of {len(shares)}")
        sizes = {"texts": len(docs), "entities": sum(len(doc.spans[key]) for doc in docs)}
        sizes["words"] = sum(not token.is_space for doc in docs for token in doc)
        points.append(sizes | experiments.run(docs, dev, partial(_dev_scores, key)))
    return points


def summarise(points: list[dict[str, Any]]) -> str:
    gain = 100 * (points[-1]["f"] - points[-2]["f"])
    outlook = "More of the same would probably help." if gain >= 1 else "That is within the noise."
    return f"The last doubling of the data changed F1 by {gain:+.1f}. {outlook}"


def _dev_scores(key: str, model: Path) -> dict[str, Any]:
    scores = load_meta(model / "meta.json")["performance"]
    by_label = {label: row["f"] for label, row in scores[f"spans_{key}_per_type"].items()}
    return {"f": scores[f"spans_{key}_f"], "by_label": by_label}
