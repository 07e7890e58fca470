"""Opening the models of formats 1 to 4, which were trees of thinc layers with a shim in each."""

import re
from collections.abc import Collection, Iterator
from typing import Any

import numpy
import srsly
from numpy.typing import NDArray

from ..core.calibration import sigmoid

_ORDER = ["head", "encoder", "classifier", "detector", "classifier.encoder", "detector.encoder"]
_LEARNED = {"reach", "markers", "front", "words_seen", "prompts_needed", "multilabel"}
_OURS = re.compile("(promptner-(?!listener)|splitner)")
_BRANCHING = re.compile(
    ".*-(anchored|nested-detector|pooled-classifier|onnx-(detector|classifier))"
)


def migrate(saved: Any, blocks: Collection[str]) -> tuple[Any, dict[str, Any] | None]:
    """Give thinc's part of a saved model in today's form, and for an old one each block's state."""
    if "blocks" in saved["attrs"][0]:
        return saved, None
    states = {name: _state(saved, i) for name, i in _places(saved, blocks)}
    kept = _kept(saved)
    tree = {part: [saved[part][i] for i in kept] for part in ("nodes", "attrs", "params", "shims")}
    tree["nodes"][0] |= {"dims": {"nO": saved["nodes"][0]["dims"]["nO"]}, "refs": {}}
    tree["attrs"][0], tree["shims"][0] = {}, []
    for node in tree["nodes"]:
        node["refs"] = {x: None if i is None else kept.index(i) for x, i in node["refs"].items()}
    return tree, states


def todays_names(
    saved: Any, blocks: Collection[str], names: Collection[str], pipe: str
) -> dict[str, str]:
    """Map the "PIPE/NODE/SHIM/weight" names of an old model to "PIPE/BLOCK/weight".

    The weights of thinc's own layers are still named by their node, whose number may have changed.
    """
    if "blocks" in saved["attrs"][0]:
        return {}
    renamed = {}
    for new, old in enumerate(_kept(saved)[1:], 1):
        for name in names:
            if (own := name.removeprefix(f"{pipe}/{old}/")) != name:
                renamed[name] = f"{pipe}/{new}/{own}"
    for block, i in _places(saved, blocks):
        for name in names:
            if (own := name.removeprefix(f"{pipe}/{i}/0/")) != name:
                is_head = _BRANCHING.match(saved["nodes"][i]["name"])
                renamed[name] = f"{pipe}/{block}/{_in_branch(own) if is_head else own}"
    return renamed


def added_label_weights(cfg: dict[str, Any], tags: NDArray, lasts: NDArray) -> NDArray:
    """In format 1, a label could be added without a branch. The span layers give it to many a span
    that is merely none of the old ones, so its score is multiplied by that of its closing tag.
    """
    weights = numpy.ones((len(lasts), cfg["n_labels"]), "float32")
    weights[:, cfg["added"]] = sigmoid(tags[lasts, 1][:, cfg["added"]])
    return weights


def _kept(saved: Any) -> list[int]:
    """Number the nodes that are still in thinc's tree: its root, and the listeners' layers."""
    return [0, *(i for i, x in enumerate(saved["nodes"]) if not _OURS.match(x["name"]))]


def _places(saved: Any, blocks: Collection[str]) -> Iterator[tuple[str, int]]:
    nodes = enumerate(zip(saved["nodes"], saved["shims"], strict=True))
    places = (i for i, (node, shims) in nodes if shims and _OURS.match(node["name"]))
    return zip(sorted(blocks, key=_ORDER.index), places, strict=True)


def _state(saved: Any, place: int) -> dict[str, Any]:
    state, attrs = srsly.msgpack_loads(saved["shims"][place][0]), saved["attrs"][place]
    state["attrs"] = {x: srsly.msgpack_loads(attrs[x]) for x in _LEARNED & attrs.keys()}
    if "graph" in state:
        state["graphs"] = [{"read": state.pop("graph")}]
    if not (_BRANCHING.match(saved["nodes"][place]["name"]) and state["cfg"]):
        return state
    cfgs = [dict(cfg) for cfg in (state["cfg"], *state["cfg"].get("branches", ()))]
    for cfg in cfgs:
        cfg.pop("branches", None)
        if "n_gaps" in cfg:
            cfg["n_whitespace"] = cfg.pop("n_gaps")
        if not (cfg.get("added") and cfg["tagging"]):
            cfg.pop("added", None)
    state["cfg"] = {"branches": cfgs}
    if state.get("weights"):
        from safetensors.numpy import load, save  # an export does without it

        state["weights"] = save({_in_branch(x): w for x, w in load(state["weights"]).items()})
    return state


def _in_branch(name: str) -> str:
    """The trunk's head used to hold those of the branches."""
    branch = re.match(r"branches\.(\d+)\.(.*)", name)
    number, name = (int(branch[1]) + 1, branch[2]) if branch else (0, name)
    return f"{number}.{'whitespace' if name == 'gaps' else name}"
