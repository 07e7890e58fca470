"""HTML and dialogues as plain text, with the offsets that Label Studio counts in them."""

from bisect import bisect_left, bisect_right
from html.parser import HTMLParser
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from ...records import Mention

_INLINE = "a abbr b bdi bdo cite code del em font i ins mark q s small span strong sub sup time u"


class Rendered(NamedTuple):
    """text: As offsets count it. cuts: Where a block ends, or where each turn starts."""

    text: str
    cuts: list[int]


class _TextOfHtml(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.blocks = [[""]]

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_data("\n") if tag == "br" else self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag not in (*_INLINE.split(), "br"):
            self.blocks.append([""])

    def handle_data(self, data: str) -> None:
        self.blocks[-1].append(data)


def render_html(html: str) -> Rendered:
    parser = _TextOfHtml()
    parser.feed(html)
    parser.close()
    blocks = [block for block in map("".join, parser.blocks) if block]
    text, ends = "".join(blocks), accumulate(map(len, blocks[:-1]))
    return Rendered(text, [i for i in ends if not (text[i - 1].isspace() or text[i].isspace())])


def part_blocks(page: Rendered, mentions: list[Mention]) -> tuple[str, list[Mention]]:
    """Put a line break between blocks that touch, or their words would run together."""
    text = "\n".join(page.text[a:b] for a, b in pairwise([0, *page.cuts, len(page.text)]))
    return text, [
        x._replace(
            start=x.start + bisect_right(page.cuts, x.start),
            end=x.end + bisect_left(page.cuts, x.end),
        )
        for x in mentions
    ]


def render_dialogue(turns: Any) -> Rendered | None:
    """Put each turn on a line, if this is a list of turns."""
    if not (turns and isinstance(turns, list) and all(isinstance(x, dict) for x in turns)):
        return None
    lines = [turn.get("text") for turn in turns]
    if not all(isinstance(line, str) for line in lines):
        return None
    return Rendered("\n".join(lines), list(accumulate((len(x) + 1 for x in lines[:-1]), initial=0)))
