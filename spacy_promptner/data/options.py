"""What a user can settle about annotations whose files leave it open."""

from dataclasses import asdict, dataclass
from typing import Any

from .io.field_names import ROLES
from .log import quote

EMPTY = ("keep", "skip")
QUOTES = ("table", "text")
OFFSETS = ("characters", "utf-16", "bytes", "tokens", "inclusive", "from-1", "from-1-inclusive")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each is a flag of the commands and a setting of the corpus reader. None leaves it open.

    annotator: Whose answers to take, of several people's.
    empty: Whether the texts without a span are negatives to keep, or unannotated ones to skip.
    columns: A column file's token column and then its tag columns, by name or number.
    offsets: What the offsets of spans count.
    labels: Those to keep, with commas between them.
    map: Pairs of the form OLD=NEW, with commas between them.
    fields: Pairs of the form ROLE=KEY, for records whose keys no format has.
    quotes: Whether those that a cell of a CSV or TSV begins with are the table's or the text's.
    """

    format: str | None = None
    annotator: str | None = None
    empty: str | None = None
    columns: str | None = None
    offsets: str | None = None
    labels: str | None = None
    map: str | None = None
    fields: str | None = None
    quotes: str | None = None

    def __post_init__(self) -> None:
        for name, choices in {"empty": EMPTY, "offsets": OFFSETS, "quotes": QUOTES}.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise ValueError(f"--{name} is {quote(value)}. Choose from {', '.join(choices)}.")
        if self.kept_labels == [] or (self.map is not None and not self.renames):
            raise ValueError("--labels or --map is empty. Give labels, as in PER,LOC or GPE=LOC.")
        if self.fields is not None and not self.field_names:
            raise ValueError("--fields is empty. Give keys, as in text=body,spans=mentions.")

    @property
    def field_names(self) -> dict[str, str]:
        """The file's key for each role."""
        names: dict[str, str] = {}
        for pair in _items(self.fields or ""):
            role, _, key = map(str.strip, pair.partition("="))
            if role.lower() not in ROLES or not key or names.setdefault(role.lower(), key) != key:
                raise ValueError(
                    f"--fields has {quote(pair)}. Give one key for each of {', '.join(ROLES)} "
                    "that you need, as in text=body,spans=mentions,label=entity_type."
                )
        if names.keys() >= {"spans", "tags"}:
            raise ValueError("--fields has both spans and tags. Give the one to read.")
        return names

    @property
    def kept_labels(self) -> list[str] | None:
        return None if self.labels is None else sorted(_items(self.labels))

    @property
    def renames(self) -> dict[str, str]:
        renames: dict[str, str] = {}
        for pair in _items(self.map or ""):
            old, _, new = map(str.strip, pair.partition("="))
            if not (old and new) or renames.setdefault(old, new) != new:
                raise ValueError(
                    f"--map has {quote(pair)}. Give each old label one new name, as in "
                    "GPE=LOC,FAC=LOC."
                )
        return renames

    @property
    def retired(self) -> dict[str, str]:
        """The renames whose old name no span has afterwards."""
        renames = self.renames
        return {old: new for old, new in renames.items() if old not in renames.values()}

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


def _items(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))


UNSETTLED = ReadOptions()
