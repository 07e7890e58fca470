"""Where any spaCy pipeline puts its entities."""

from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ..core.entities import Entity
from ..core.offsets import entity_offsets, exact_entities
from .base import SpanPipe


class Output(NamedTuple):
    """key: That of a span group, or "ents"."""

    key: str
    labels: list[str]

    def entities(self, doc: Doc) -> list[Entity]:
        """Give one for each span there, whatever its label. Offsets count characters."""
        if self.key == "ents":
            return [Entity(*entity_offsets(span), span.label_) for span in doc.ents]
        return exact_entities(doc, self.key)


def find_output(nlp: Language, name: str, key: str | None, flag: str) -> Output:
    """A group of ours comes first, and then `doc.ents`. flag: The option that gives the key."""
    outputs: dict[str, list[str]] = {}
    pipe: Any
    for pipe_name, pipe in nlp.pipeline:
        config, assigns = nlp.get_pipe_config(pipe_name), nlp.get_pipe_meta(pipe_name).assigns
        places = [config["spans_key"]] if config.get("spans_key") else []
        places += ["ents"] * bool(
            "doc.ents" in assigns or config.get("annotate_ents") or config.get("set_ents")
        )
        for place in places:
            outputs.setdefault(place, []).extend(getattr(pipe, "labels", ()))
    ours = sorted({pipe.key for _, pipe in nlp.pipeline if isinstance(pipe, SpanPipe)})
    labelled = [place for place, labels in outputs.items() if labels]
    choices = [key] if key else ours or (["ents"] if "ents" in labelled else labelled)
    if len(choices) != 1 or not outputs.get(choices[0]):
        advice = f"Name one of {labelled} with {flag}." if labelled else "Name another."
        raise ValueError(
            f"{name} has the components {nlp.pipe_names}, and it is not clear where they put "
            f"labelled entities. {advice}"
        )
    return Output(choices[0], sorted(set(outputs[choices[0]])))
