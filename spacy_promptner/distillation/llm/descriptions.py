"""The user's YAML file: what each label means, with any guidelines and examples."""

import re
from pathlib import Path
from typing import NamedTuple

import yaml
from yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from ...core.entities import Entity
from ...data.log import quote
from ...data.source import Source
from .alignment import Places

_FORM = "Give a line such as `PER: a person` for each label."
_EXAMPLE = "Give it a `text`, and under `entities` a line such as `PER: [Ada, the judge]`."
_SECTIONS = ("labels", "guidelines", "examples")
_HASH = re.compile(r" +#\S")


class Shown(NamedTuple):
    """An example for the prompt. Offsets count characters."""

    text: str
    entities: list[Entity]


class Descriptions(NamedTuple):
    labels: dict[str, str]
    guidelines: str
    examples: list[Shown]


def read_descriptions(path: Path) -> Descriptions:
    """Read YAML's nodes and build no object, so every value stays the string that was typed."""
    if not path.is_file():
        raise ValueError(
            f"With --llm, the first argument is a YAML file that describes the labels, and there "
            f"is no file {path}. {_FORM}"
        )
    return _Reader(Source(path)).read()


class _Reader:
    def __init__(self, source: Source) -> None:
        self.source = source

    def read(self) -> Descriptions:
        root = self._root()
        pairs = self._pairs(root, _FORM)
        sections = {name.lower(): node for name, node in pairs.items() if name.lower() in _SECTIONS}
        named = {name: node for name, node in pairs.items() if name.lower() not in _SECTIONS}
        if "labels" in sections:
            for name, node in named.items():
                raise self._error(
                    node,
                    f"{quote(name)} stands beside `labels`, where only `guidelines` and `examples` "
                    "can. If it is a label, indent it.",
                )
            named = self._pairs(sections["labels"], _FORM)
        if not named:
            raise self._error(root, f"it has no label. {_FORM}")
        labels = {name: self._description(name, node) for name, node in named.items()}
        guidelines = map(self._string, self._items(sections.get("guidelines")))
        examples = [self._example(node, labels) for node in self._items(sections.get("examples"))]
        return Descriptions(labels, "\n".join(guidelines), examples)

    def _root(self) -> Node:
        text = self.source.text
        try:
            for token in yaml.scan(text, yaml.BaseLoader):
                if isinstance(token, yaml.AliasToken | yaml.AnchorToken | yaml.TagToken):
                    problem = "a value may not begin with *, & or !"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=token.start_mark)
            root = yaml.compose(text, yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            problem = getattr(error, "problem", None) or str(error).splitlines()[0]
            raise self.source.error(
                f"line {mark.line + 1}" if mark else "",
                f"this cannot be read as YAML ({problem}). Indent with spaces, and put quotes "
                "round a text that holds a colon or begins with punctuation.",
            ) from error
        if root is None:
            raise self.source.error("", f"it has no label. {_FORM}")
        return root

    def _description(self, label: str, node: Node) -> str:
        if isinstance(node, MappingNode):
            fields = self._fields(node, "description", "examples", "Give each label a description.")
            description = self._string(fields["description"])
            if names := [f'"{self._string(x)}"' for x in self._items(fields.get("examples"))]:
                description += f" (for example: {', '.join(names)})"
        else:
            description = self._string(node)
        if not description:
            raise self._error(node, f"{quote(label)} has no description. {_FORM}")
        return " ".join(description.split())

    def _example(self, node: Node, labels: dict[str, str]) -> Shown:
        """A phrase marks every place at which it stands."""
        fields = self._fields(node, "text", "entities", _EXAMPLE)
        text, entities = self._string(fields["text"]), []
        listed, places = fields.get("entities"), Places(text)
        by_label = self._pairs(listed, _EXAMPLE) if listed and listed.value else {}
        for label, phrases in by_label.items():
            if label not in labels:
                raise self._error(
                    phrases, f"{quote(label)} is none of {', '.join(labels)}. Describe it as well."
                )
            for item in self._items(phrases):
                found = places.of(phrase := self._string(item))
                if not found:
                    raise self._error(
                        item, f"{quote(phrase)} is not in the example's text. Copy whole words."
                    )
                exact = [(start, end) for start, end in found if text[start:end] == phrase]
                entities += [Entity(*place, label) for place in exact or found]
        return Shown(text, list(dict.fromkeys(entities)))

    def _fields(self, node: Node, needed: str, optional: str, advice: str) -> dict[str, Node]:
        fields = {name.lower(): value for name, value in self._pairs(node, advice).items()}
        if needed not in fields or not fields.keys() <= {needed, optional}:
            raise self._error(
                node,
                f"this has {', '.join(map(quote, fields))}, where `{needed}` and perhaps "
                f"`{optional}` belong. {advice}",
            )
        return fields

    def _pairs(self, node: Node, advice: str) -> dict[str, Node]:
        if not isinstance(node, MappingNode):
            raise self._error(node, f"this is no name with a colon and a space after it. {advice}")
        pairs, seen = {}, set()
        for key, value in node.value:
            name = self._string(key)
            if not (name and name.isprintable()):
                raise self._error(key, f"{quote(name)} cannot be a name. {advice}")
            if name.casefold() in seen:
                raise self._error(key, f"{quote(name)} is given twice. Keep one.")
            seen.add(name.casefold())
            pairs[name] = value
        return pairs

    def _items(self, node: Node | None) -> list[Node]:
        if node is None or not node.value:
            return []
        return node.value if isinstance(node, SequenceNode) else [node]

    def _string(self, node: Node) -> str:
        if not isinstance(node, ScalarNode):
            raise self._error(node, "a text belongs here. If this is one, put quotes round it.")
        if not node.style and _HASH.match(self.source.text, node.end_mark.index):
            raise self._error(
                node,
                "YAML ends this text at the #. Put quotes round the text, or a space after the # "
                "of a comment.",
            )
        return str(node.value).encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()

    def _error(self, node: Node, problem: str) -> ValueError:
        return self.source.error(f"line {node.start_mark.line + 1}", problem)
