"""The user's YAML file: what each label means, with any guidelines and examples."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from ...core.entities import Entity
from ...data.log import quote
from ...data.source import Source
from .alignment import Places

_FORM = "Give a line such as `PER: a person` for each label."
_EXAMPLE = "Give it a `text`, and under `entities` a line such as `PER: [Ada, the judge]`."
_SECTIONS = ("labels", "guidelines", "examples")
_LIKE_SECTIONS = re.compile(
    "[Ll]abel|[Gg]uideline|[Ee]xample|[Ii]nstructions?|[Ee]ntities|GUIDELINES|EXAMPLES"
)
_STRAYS = {
    "\t": "a tab",
    "\u00a0": "a no-break space",
    "\uff1a": "a full-width colon",
    "```": "a fence",
}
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
        for name in filter(_LIKE_SECTIONS.fullmatch, pairs):
            raise self._error(
                pairs[name],
                f"is {quote(name)} a label? If so, indent all the labels under `labels:`. If not, "
                "write `labels`, `guidelines` or `examples`.",
            )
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
            raise self._unreadable(
                mark,
                f"this cannot be read as YAML ({problem}). Indent with spaces, and put quotes "
                "round a text that holds a colon or begins with punctuation.",
            ) from error
        if root is None:
            raise self.source.error("", f"it has no label. {_FORM}")
        return root

    def _description(self, label: str, node: Node) -> str:
        if label == "description":
            raise self._error(node, f"`description` belongs under its label's name. {_FORM}")
        if "," in label:
            raise self._error(node, f"{quote(label)} holds a comma. Give each label its own line.")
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
        names = {label.casefold(): label for label in labels}
        for name, phrases in by_label.items():
            if not (label := names.get(name.casefold())):
                raise self._error(
                    phrases, f"{quote(name)} is none of {', '.join(labels)}. Describe it as well."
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
        """Read a mapping, or a list of them."""
        mappings = node.value if isinstance(node, SequenceNode) else [node]
        for other in (x for x in mappings if not isinstance(x, MappingNode)):
            problem = f"this lacks a colon, a space and a text after its name. {advice}"
            raise self._unreadable(other.start_mark, problem)
        pairs, seen = {}, set()
        for key, value in (pair for mapping in mappings for pair in mapping.value):
            name = self._string(key)
            if not (name and name.isprintable()):
                raise self._error(key, f"{quote(name)} cannot be a name. {advice}")
            if name.casefold() in seen:
                raise self._error(key, f"{quote(name)} is given twice. {advice}")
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

    def _unreadable(self, mark: Any, problem: str) -> ValueError:
        """Name any character there that YAML takes for something else than it looks."""
        if mark is None:
            return self.source.error("", problem)
        near = "".join(self.source.text.split("\n")[max(mark.line - 1, 0) : mark.line + 1])
        if stray := next((name for x, name in _STRAYS.items() if x in near), None):
            problem += f" There is {stray} on this line or the one before."
        return self.source.error(f"line {mark.line + 1}", problem)

    def _error(self, node: Node, problem: str) -> ValueError:
        return self.source.error(f"line {node.start_mark.line + 1}", problem)
