"""What a text holds that is no part of its prose: markup, footnote marks and broken words' hyphens.

No pattern tries a character more than a bounded number of times, so any text takes linear time.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

from spacy.lang.en.stop_words import STOP_WORDS
from spacy.util import get_lang_class

KINDS = ("tags", "markdown", "footnotes", "quotes", "hyphens", "spaced_hyphens", "cells")
SIGNS = r"[<>\[\]*_`~#&\u2020\u2021\xad\ufffe\xb9\xb2\xb3\u2070-\u2079]|^@"
"""A token has one of these wherever there is furniture, but for a hyphen before whitespace."""
BLANK = "\0"
"""What stands for the characters of furniture that has been found."""

Effect = Literal["cut", "omit", "space", "part", "join", "glue"]


class Mark(NamedTuple):
    """Some characters of a text, and what the model's view makes of them.

    effect: With "cut" they are words of their own. With any other they are left out. "space" stands
        for one, and "part" keeps spans from crossing them. "join" makes one word of the letters on
        both sides, and with "glue" those stay two words, with no space between them.
    """

    start: int
    end: int
    kind: str
    effect: Effect = "omit"


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_BLOCKS = _names(
    "address article aside blockquote body br caption col colgroup dd details div dl dt fieldset "
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 head header hr html li main nav ol option p "
    "pre script section style summary table tbody td tfoot th thead title tr ul"
)
_INLINE = _names("a b big code em font i img mark s small span strong sub sup tt u wbr")
_ATTRIBUTE = (
    r"""[\w:.-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>"']++)"""
    r"|(?:async|checked|defer|disabled|download|hidden|nowrap|open|required|selected)\b"
)
_TAG = re.compile(rf"<(/?)([A-Za-z][\w:-]*+)((?:\s++(?:{_ATTRIBUTE}))*+\s*+/?)>")
_OTHER_HTML = re.compile(r"(<!--|-->|(?i:<!doctype)[^<>]*+>|<\?xml[^<>]*+>)|&(?:nbsp|#160);")
# Notation goes on with a letter or a charge. Scripts without spaces go on so after a footnote too.
_NO_NOTATION = r"(?![A-Za-z\xc0-\u024f\u0370-\u052f+\u207a\u207b])"
_RAISED = re.compile(
    r"<sup\b[^<>]*+>(?:<a\b[^<>]*+>)?([\[\]\d,*\u2020-]{1,12})(?<!-)(?:</a>)?</sup>" + _NO_NOTATION
)
_NOTE = re.compile(
    r"(?:\[(?:(?:note )?\d{1,3}(?:[,\u2013-] ?\d{1,3}){0,20}|\^[\w-]{1,30}|citation needed)\]"
    r"|\[(?<=[\w.,;]\[)[a-h]\](?!\w)"
    r"|[\u2020\u2021](?<=[\w.,;].)"
    r"|[\xb9\xb2\xb3\u2070\u2074-\u2079](?:(?<=[^\W\d]{3}.)|(?<=[.,;:!?\"\u201d].)|(?<=[A-Z][a-z].))"
    r"[\xb9\xb2\xb3\u2070\u2074-\u2079]*+)" + _NO_NOTATION
)
_LINK = re.compile(
    r"(!?\[)(?:[^\[\]]|\[[^\[\]]{0,30}\]){0,300}+"
    r"""(\]\((?:[^\s()]|\([^\s()]{0,100}\)){1,2000}+(?: "[^"\n]{0,200}")?\)"""
    r"|\]\[[a-z][\w -]{0,30}\])"
)
_HEADING_OR_AT = re.compile(r"^ {0,3}#{1,6}(?= [^\W\d])|@(?<!\S@)(?=[A-Z][a-z]++ [A-Z][a-z])", re.M)
_EMPHASIS = re.compile(r"\*++|_++|`++|~~++")
_LONGEST_EMPHASIS = 500  # characters
_QUOTE = re.compile(r"^[ \t]*+(>(?:[ \t]*+>)*+)(?=( ?[=/\d])?)", re.M)
_ADDRESS = re.compile(
    r"(?<![\w.+-])(?:[a-z]{2,10}://|www\.)(?:[^\s\0<>\"|,;\[\]*`]|[,;](?=[^A-Z\"\s,;]))++"
    r"|(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)++"
)
_BREAK = r"[ \t]*+(?:\r\n|[\n\r\f])(?:[ \t\0]*+\r?\n)?[ \t\0]*+"
_HYPHEN = re.compile(
    rf"[-\u2010\xad\ufffe](?<=[^\W\d_].)(?:({_BREAK})|(?<=[\xad\ufffe]) ?|( ))([^\W_]++)"
)
_HALF = re.compile(r"[^\W\d_]+$")
_LONGEST_HALF, _LONGEST_SPACED_HALF = 40, 6
_WHOLE_HALVES = _names(
    "anti half ill non quasi self semi well twenty thirty forty fifty sixty seventy eighty ninety"
)
_ENDINGS = _names("ing ly ness ment s")
_SECOND_HALVES = _names(
    "appointed associated backed based controlled dependent derived educated funded induced linked "
    "mediated operated oriented owned registered related speaking specific sponsored themed trained"
)
_HALVES_AFTER_NAMES = _names("area born bound bred built era held led like made run style wide")
_LONGEST_PREFIX = 3  # letters, as in "debased" and "Osborn"
_CONJUNCTIONS = _names("and bzw eller oder or respektive sowie und")
# In other languages these are also the ends of words, as in "Sev-en" and "canna-bis".
_OWN_CONJUNCTIONS = {
    "af": _names("en of tot"),
    "da": _names("og samt til"),
    "de": _names("als bis noch wie zum zur"),
    "et": _names("ega ja ning või"),
    "fi": _names("ja sekä tai"),
    "hu": _names("és vagy"),
    "is": _names("eða og"),
    "nb": _names("og samt til"),
    "nl": _names("en noch of tot"),
    "nn": _names("og samt til"),
    "sv": _names("och samt till"),
}
_ANY_CONJUNCTIONS = _CONJUNCTIONS.union(*_OWN_CONJUNCTIONS.values())
_WHOLE_WORDS = _names("dennoch irgendwie")  # which spaCy's stop words lack
_COMPOUND = re.compile(r"(?<![^\W\d_])([^\W\d_]++)-(?=([^\W\d_]++))")


def find_furniture(text: str, language: str) -> tuple[list[Mark], str]:
    """RETURNS: The marks, and the text with those as `BLANK` and with addresses as letters."""
    marks: list[Mark] = []
    for find in (_html, _links, _notes_and_quotes):
        marks += (found := sorted(find(text)))
        text = _blanked(text, found)
    if "@" in text or "://" in text or "www." in text:  # what an address holds is not markup
        text = _ADDRESS.sub(lambda match: "x" * len(match[0]), text)
    text = _blanked(text, emphasis := sorted(_emphasis(text)))
    return [*marks, *emphasis, *_hyphens(text, language)], text


def _blanked(text: str, marks: list[Mark]) -> str:
    pieces, done = list[str](), 0
    for start, end, *_ in marks:
        if end > done:
            pieces += text[done:start], BLANK * (end - max(start, done))
            done = end
    return "".join(pieces) + text[done:]


def _html(text: str) -> Iterator[Mark]:
    """`<Nora>` is a word. A name that HTML lacks makes a tag only if more than that shows it."""
    tags = list(_TAG.finditer(text))
    closed = {tag[2].lower() for tag in tags if tag[1]}
    for tag in tags:
        if (name := tag[2].lower()) in _BLOCKS:
            yield Mark(*tag.span(), "tags", "part")
        elif name in _INLINE or name in closed or tag[3].strip():
            yield Mark(*tag.span(), "tags")
    if tags or "<!" in text or "&" in text:
        for match in _OTHER_HTML.finditer(text):
            if match[0] != "-->" or tags:
                yield Mark(*match.span(), "tags", "part" if match[1] else "space")
        yield from (Mark(*match.span(1), "footnotes") for match in _RAISED.finditer(text))


def _links(text: str) -> Iterator[Mark]:
    for match in _LINK.finditer(text) if "](" in text or "][" in text else ():
        is_code = text[match.start() - 1 : match.start()].isalnum() and "/" not in match[2]
        if not is_code:
            yield from (Mark(*match.span(i), "markdown") for i in (1, 2))


def _notes_and_quotes(text: str) -> Iterator[Mark]:
    yield from (Mark(*match.span(), "footnotes") for match in _NOTE.finditer(text))
    if "#" in text or "@" in text:
        yield from (Mark(*match.span(), "markdown") for match in _HEADING_OR_AT.finditer(text))
    quotes = list(_QUOTE.finditer(text)) if ">" in text else []
    if not all(match[2] for match in quotes):  # or else they compare, as in "> 18 years"
        yield from (Mark(*match.span(1), "quotes") for match in quotes)


def _emphasis(text: str) -> Iterator[Mark]:
    """Pair each run that can close with the latest open one of its character."""
    opened: dict[str, list[tuple[int, int]]] = {}
    for match in _EMPHASIS.finditer(text):
        (start, end), run = match.span(), match[0]
        before, after = text[start - 1 : start] or " ", text[end : end + 1] or " "
        stack, in_words = opened.setdefault(run[0], []), run in ("**", "`")
        if len(run) > 3:
            continue
        can_close = not before.isspace() and (in_words or not after.isalnum())
        if can_close and stack and start - stack[-1][1] <= _LONGEST_EMPHASIS:
            yield from (Mark(*stack.pop(), "markdown"), Mark(start, end, "markdown"))
        elif not after.isspace() and (in_words or not before.isalnum()):
            stack.append((start, end))


def _hyphens(text: str, language: str) -> Iterator[Mark]:
    """A hyphen may also hang, as in "pre- and post-war", or end an item, as in "HIV-"."""
    compounds = None
    position = 0
    while match := _HYPHEN.search(text, position):
        start, position, right = match.start(), match.start(3), match[3]
        half = _HALF.search(text, max(start - _LONGEST_HALF, 0), start)
        assert half is not None
        left, before = half[0], text[max(half.start() - 2, 0) : half.start()]
        if match[0][0] in "\xad\ufffe":
            yield Mark(start, position, "hyphens", "join")
        elif match[2]:
            if _is_broken_name(before, left, right, language):
                yield Mark(start, position, "spaced_hyphens", "join")
        elif not (_hangs(left, right, language) or (left.isupper() and right.istitle())):
            if compounds is None:
                compounds = set(_COMPOUND.findall(text.lower()))
            is_compound = (
                not (right.islower() or (left + right).isupper())
                or not right.isalpha()
                or (left[1:].isupper() and right.islower())
                or (left.lower(), right.lower()) in compounds
                or _is_second_half(left, right)
                or (left.lower() in _WHOLE_HALVES and right not in _ENDINGS and len(right) > 2)
            )
            yield Mark(start + is_compound, position, "hyphens", "glue" if is_compound else "join")


@cache
def _stop_words(language: str) -> frozenset[str]:
    """Give a language's own, and the English ones."""
    try:
        return frozenset({*STOP_WORDS, *get_lang_class(language or "en").Defaults.stop_words})
    except ImportError:
        return frozenset(STOP_WORDS)


def _hangs(left: str, right: str, language: str) -> bool:
    """At a line's end only a conjunction shows it. Other stop words end names, as in "Dres-den"."""
    is_conjunction = right in _CONJUNCTIONS or right in _OWN_CONJUNCTIONS.get(language, ())
    whole = (left + right).lower()
    return is_conjunction and not (whole in _WHOLE_WORDS or whole in _stop_words(language))


def _is_second_half(left: str, right: str) -> bool:
    """Such words make compounds, as in "Paris-based"."""
    is_known = right in _SECOND_HALVES or (left.istitle() and right in _HALVES_AFTER_NAMES)
    return is_known and len(left) > _LONGEST_PREFIX


def _is_broken_name(before: str, left: str, right: str, language: str) -> bool:
    """Where lines were joined, as in "Bris- tol", only a name inside a sentence is nearly sure."""
    is_short = len(left) > 1 and max(len(left), len(right)) <= _LONGEST_SPACED_HALF
    is_inside = before[:1].isalpha() and before[1:] == " "
    is_word = right in _ANY_CONJUNCTIONS or right in _stop_words(language)
    is_ending = (
        right.isalpha() and right.islower() and not (is_word or _is_second_half(left, right))
    )
    return is_short and is_inside and left.istitle() and is_ending
