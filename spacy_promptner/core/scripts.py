"""Writing systems that put no spaces between words."""

import re
import unicodedata

UNSPACED = re.compile(
    "["
    "\u0e00-\u0fff"  # Thai, Lao and Tibetan
    "\u1000-\u109f\u1780-\u17ff"  # Myanmar and Khmer
    "\u2e80-\u2fdf\u3001-\u312f\u31f0-\u31ff"  # radicals, CJK punctuation, kana and Bopomofo
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # Han
    "\uff01-\uff9f"  # full-width forms, and half-width kana
    "]"
)
_MAYBE_WIDE = re.compile("[\u1100-\u115f\u231a-\U0010ffff]")


def columns(text: str) -> int:
    """Measure a line as a terminal shows it, where a Chinese character is two columns wide."""
    text = text.expandtabs()
    if text.isascii():
        return len(text)
    return len(text) + sum(
        unicodedata.east_asian_width(x) in "WF" for x in _MAYBE_WIDE.findall(text)
    )
