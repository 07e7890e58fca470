"""The articles of a MediaWiki XML export, one at a time."""

import lzma
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple
from xml.etree.ElementTree import ParseError, iterparse

from smart_open.compression import compression_wrapper

from ..log import Log, quote
from ..records import MAX_CHARACTERS

# These work on every wiki, whatever its language calls them.
_CANONICAL_NAMESPACES = frozenset({"category", "file", "image", "media"})


class Article(NamedTuple):
    """An article. Links in the case-folded `namespaces` lead to something else."""

    title: str
    wikitext: str
    namespaces: frozenset[str]


class BrokenDumpError(ValueError):
    pass


def read_articles(path: Path, log: Log) -> Iterator[Article]:
    """Yield the last revision of each article. The file's suffix names any compression."""
    if not path.is_file():
        raise ValueError(f"{path} is not a file. Give a pages-articles dump, as .xml or .bz2.")
    with path.open("rb") as packed:
        try:
            yield from _read(compression_wrapper(packed, "rb", filename=path.name), path, log)
        except (ParseError, EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise BrokenDumpError(
                f"{path} is cut short, damaged or not XML ({error}). Download it again, and keep "
                "its suffix, such as .bz2."
            ) from error


def _read(file: IO[bytes], path: Path, log: Log) -> Iterator[Article]:
    events = iterparse(file, ("start", "end"))
    _, root = next(events)
    if root.tag.rpartition("}")[2] != "mediawiki":
        raise ValueError(
            f"{path} is XML, but no MediaWiki export. Give a pages-articles dump from "
            "dumps.wikimedia.org, or a file from Special:Export."
        )
    namespaces, text = _CANONICAL_NAMESPACES, ""
    for element in (element for event, element in events if event == "end"):
        match element.tag.rpartition("}")[2]:
            case "namespace" if element.text:
                namespaces |= {element.text.casefold()}
            case "revision":
                text = element.findtext("{*}text", "")
                element.clear()
            case "page":
                title = element.findtext("{*}title", "")
                if element.findtext("{*}ns", "0") != "0" or element.findall("{*}redirect"):
                    log.lost["redirects and other pages that are no article"].add(quote(title))
                elif len(text) > MAX_CHARACTERS:
                    log.lost[f"articles of over {MAX_CHARACTERS:,} characters"].add(quote(title))
                else:
                    yield Article(title, text, namespaces)
                text = ""
                root.clear()
