"""What a user can settle about annotations whose files leave it open."""

from dataclasses import asdict, dataclass

from .log import quote

EMPTY = ("keep", "skip")
OFFSETS = ("characters", "utf-16", "bytes", "tokens", "inclusive", "from-1", "from-1-inclusive")


@dataclass(frozen=True)
class ReadOptions:
    """Each is a flag of the commands and a setting of the corpus reader. None leaves it open.

    annotator: Whose answers to take, of several people's.
    empty: Whether the texts without a span are negatives to keep, or unannotated ones to skip.
    columns: A column file's token column and then its tag columns, by name or number.
    offsets: What the offsets of spans count.
    """

    format: str | None = None
    annotator: str | None = None
    empty: str | None = None
    columns: str | None = None
    offsets: str | None = None

    def __post_init__(self) -> None:
        for name, choices in {"empty": EMPTY, "offsets": OFFSETS}.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise ValueError(f"--{name} is {quote(value)}. Choose from {', '.join(choices)}.")

    def given(self) -> dict[str, str]:
        return {name: value for name, value in asdict(self).items() if value is not None}


UNSETTLED = ReadOptions()
