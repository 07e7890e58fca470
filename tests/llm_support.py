"""The stand-in for an LLM's server, and answers for it to give."""

import json
import re

from spacy.util import import_file
from support import NAMES, PLACES, ROLES, ROOT

_module = import_file("stand_in", ROOT / "benchmarks/stand_in.py")
StandIn, Response, completion = _module.StandIn, _module.Response, _module.completion

LABELS = "PER: a person\nLOC: a place\n"
_PLACE = "|".join(PLACES)
_TOY = [
    ("PER", "|".join(NAMES)),
    ("PER", rf"[Tt]he (?:{'|'.join(ROLES)})(?: of (?:{_PLACE}))?"),
    ("LOC", _PLACE),
]


def toy_mentions(text):
    """Name the entities as `toy_docs` has them."""
    found = sorted((x.start(), x[0], label) for label, own in _TOY for x in re.finditer(own, text))
    return [
        {"text": words, "label": label, "before": " ".join(text[:start].split()[-2:])}
        for start, words, label in found
    ]


def answering(mentions):
    """mentions: Gives the reply's list for a text."""
    return lambda request: completion(
        json.dumps({i: mentions(x) for i, x in request.texts.items()})
    )


from_toy_gold = answering(toy_mentions)


def asked_texts(server):
    return [text for request in server.requests for text in request.texts.values()]
