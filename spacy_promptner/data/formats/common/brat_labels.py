"""Labels as brat can store them: in letters, digits, `_` and `-`, and so that they read back.

Any other character is spelled by its number, as XML's names do it: `G#DNA` is `G_x0023_DNA`.
"""

import re

_REFUSED = re.compile(r"[^A-Za-z0-9_-]|_(?=x[0-9A-F]{4})|\A-(?=-*\Z)")  # hyphens draw a line
_SPELLED = re.compile(r"_x((?!D[89A-F])[0-9A-F]{4}|(?:10|[1-9A-F])[0-9A-F]{4})_")


def to_brat(label: str) -> str:
    return _REFUSED.sub(lambda match: f"_x{ord(match[0]):04X}_", label)


def from_brat(name: str) -> str:
    label = _SPELLED.sub(lambda match: chr(int(match[1], 16)), name)
    return label if to_brat(label) == name else name
