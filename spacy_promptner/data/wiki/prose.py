"""An article's running text, with the places of its links."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any, NamedTuple

import mwparserfromhell
from mwparserfromhell import nodes

from .dump import Article

GAP = "\ufffc"
"""Stands where the page shows something that the dump cannot, such as a template's output."""

# XML allows neither character, so no article has them.
_OPEN, _CLOSE = "\x02", "\x03"
_INLINE_TAGS = {"abbr", "b", "big", "cite", "code", "em", "i", "nowiki", "q", "s", "small", "span"}
_INLINE_TAGS |= {"strong", "sub", "sup", "tt", "u", "var"}
_LIST_TAGS = {"dd", "dt", "li"}
_STYLE = re.compile(r"''+|__[A-Z]+__")
_LANGUAGE = re.compile(r"[a-z]{2,3}(-[a-z]+)*|simple")
# A template that opens a line or follows a full stop is mostly a notice or a citation.
_NOTICE = re.compile(rf"""(^|[.!?]["\u201d)]?)(?: ?{GAP})+(?=[ {_OPEN}]*(.?))""")


class Paragraph(NamedTuple):
    """Plain text, with the start and end of each link's anchor in characters."""

    text: str
    links: list[tuple[int, int]]


def paragraphs(article: Article) -> Iterator[Paragraph]:
    """Leave out headings, lists, tables, captions and references."""
    # Unbalanced quote marks are common, and would make the parser give up on what they enclose.
    code = mwparserfromhell.parse(article.wikitext, skip_style_tags=True)
    for line in _render(code, article.namespaces).split("\n"):
        line = _NOTICE.sub(_drop_notice, " ".join(_STYLE.sub("", line).split())).strip()
        if line and not line.startswith(("*", "|", "!", "{|")):
            yield _find_links(line)


def _drop_notice(match: re.Match[str]) -> str:
    """If a sentence goes on after the gap, the gap held some of its words."""
    before, following = match.groups()
    return match[0] if following.islower() or following in (",", ";", "(") else before


def _render(code: Any, namespaces: frozenset[str]) -> str:
    return "".join(_render_node(node, namespaces) for node in code.nodes)


def _render_node(node: Any, namespaces: frozenset[str]) -> str:
    match node:
        case nodes.Text():
            return str(node.value)
        case nodes.HTMLEntity():
            character = node.normalize()
            return character if character.isprintable() else " " * character.isspace()
        case nodes.Comment():
            return ""
        case nodes.Heading():
            return "\n"
        case nodes.Wikilink():
            return _render_link(node, namespaces)
        case nodes.ExternalLink() if node.title:
            return _render(node.title, namespaces)
        case nodes.Tag():
            name = str(node.tag).strip().lower()
            if name in _INLINE_TAGS:
                return _render(node.contents, namespaces)
            return "\n*" if name in _LIST_TAGS else {"ref": "", "br": " "}.get(name, GAP)
    return GAP


def _render_link(link: Any, namespaces: frozenset[str]) -> str:
    prefix, colon, _ = str(link.title).strip().partition(":")
    is_translation = link.text is None and _LANGUAGE.fullmatch(prefix)
    if colon and (prefix.strip().casefold() in namespaces or is_translation):
        return GAP
    anchor = _render(link.text or link.title, namespaces).removeprefix(":")
    return _OPEN + re.sub(f"[{_OPEN}{_CLOSE}]", "", anchor.replace("\n", " ")) + _CLOSE


def _find_links(line: str) -> Paragraph:
    """As on the page, an anchor takes in the lower-case letters that follow it: [[bus]]es."""
    text, *parts = line.split(_OPEN)
    links = []
    for part in parts:
        anchor, _, rest = part.partition(_CLOSE)
        trail = "".join(takewhile(str.islower, rest))
        anchor, rest = anchor + trail, rest[len(trail) :]
        if anchor.strip():
            start = len(text) + len(anchor) - len(anchor.lstrip())
            links.append((start, start + len(anchor.strip())))
        text += anchor + rest
    return Paragraph(text, links)
