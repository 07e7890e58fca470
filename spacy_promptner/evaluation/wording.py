"""What the terminal and the page both make of a report's figures."""

from collections.abc import Mapping
from typing import Any

from ..core.aims import Aim, listed, scope, threshold_text
from .bootstrap import MEASURES
from .passages import with_text

_STAGES = {
    "p": "Detector's precision",
    "r": "Detector's recall",
    "f": "Detector's F1",
    "acc": "Classifier's accuracy",
}


def named_stages(report: Mapping[str, Any]) -> dict[str, float]:
    return {_STAGES[key.rpartition("_")[2]]: value for key, value in report["stages"].items()}


def most_confident(report: Mapping[str, Any], n: int) -> list[dict[str, Any]]:
    """List the disagreements that the model is surest of, each as `text` and `label` a side."""
    rows = []
    for passage in report["passages"]:
        for error in passage["errors"]:
            if error["confident"]:
                sides = {
                    x: error[x] and with_text(error[x], passage) for x in ("gold", "predicted")
                }
                rows.append({**error, **sides, "place": passage["place"]})
    return sorted(rows, key=lambda row: -row["score"])[:n]


def saved_threshold(report: Mapping[str, Any]) -> str:
    threshold = report["threshold"]
    return "" if threshold is None else threshold_text(threshold, report["label_thresholds"])


def aim_text(aim: dict[str, Any]) -> str:
    """Say whether the saved aim holds on the data."""
    goals = aim["goals"]
    wanted = Aim(aim["metric"], {goal["label"]: goal["least"] for goal in goals})
    state = {True: "holds", False: "does NOT hold", None: "cannot be checked in full"}[aim["holds"]]
    shown = []
    for goal in goals:
        reached = "nothing" if goal["reached"] is None else f"{100 * goal['reached']:.1f}%"
        shown.append(f"{reached} {scope(goal['label'])}")
    return f"The aim, {wanted}, {state} on this data, which shows {listed(shown)}."


def coverage_text(report: Mapping[str, Any]) -> str:
    scores, against = report["scores"], report["against"]
    text = (
        f"Gold entities that are not covered: {scores['gold'] - scores['covered']:,}, in "
        f"{len(report['uncovered']):,} of {report['documents']:,} documents."
    )
    return (
        f"{text} The other leaves some in {against['uncovered_documents']:,}." if against else text
    )


def verdict(against: dict[str, Any]) -> str:
    """Say in which of the overall scores the model is better, and in which it is worse."""
    names: dict[str, list[str]] = {"better": [], "worse": [], "unclear": []}
    for key, change in against["scores"]["measures"].items():
        names[change["verdict"]].append("F1" if key == "f" else MEASURES[key].lower())
    unclear = names.pop("unclear")
    if not (clear := [f"{word} in {listed(own)}" for word, own in names.items() if own]):
        return "This data is too little, or the models too alike, to tell them apart."
    rest = f" This data cannot tell them apart in {listed(unclear, 'or')}." if unclear else ""
    return f"The model is {', but '.join(clear)}, by more than chance explains.{rest}"
