"""XML, parsed with no entities, no DTD and a limit on depth."""

from typing import Any, NoReturn
from xml.parsers import expat

from ..log import quote
from ..records import MAX_NESTING
from ..source import Source

_MAX_DEPTH = 2 * MAX_NESTING


class XmlParser:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._parser = expat.ParserCreate()
        self._depth = 0

    @property
    def place(self) -> str:
        return f"line {self._parser.CurrentLineNumber}"

    def feed(self, target: Any) -> None:
        """Call the target's `start`, `data` and `end`, as those of a `TreeBuilder`."""

        def start(tag: str, attributes: dict[str, str]) -> None:
            self._depth += 1
            if self._depth > _MAX_DEPTH:
                problem = f"elements nest over {_MAX_DEPTH} deep, which is the limit. Close them."
                raise self.source.error(self.place, problem)
            target.start(tag, attributes)

        def end(tag: str) -> None:
            self._depth -= 1
            target.end(tag)

        parser, source = self._parser, self.source
        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.CharacterDataHandler = target.data
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self._refuse_entity
        try:
            parser.Parse(source.data, True)
        except (expat.ExpatError, LookupError, ValueError) as error:
            if str(error).startswith(str(source.path)):  # ours, and not expat's on an encoding
                raise
            problem = f"this is not well-formed XML ({error}). Correct it, or fetch it again."
            raise source.error(self.place, problem) from error

    def _refuse_entity(self, name: str, *_: object) -> NoReturn:
        raise self.source.error(
            self.place,
            f"it uses the XML entity {quote(name)}, and entities are never resolved. Write the "
            "text itself in its place, and remove any declaration.",
        )
